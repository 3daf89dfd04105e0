# Generative against discriminative estimation: `snakemake --cores N [STUDY ...]`.
# docs/snakemake.md shows how to add rules of your own, here or from another workflow.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


# A workflow that includes this file has its own `all`, report and hooks.
if not wiring.included:

    rule all:
        """Every study in the config, and the page that links them."""
        input:
            wiring.everything,

    report: "workflow/report/workflow.rst"

    onsuccess:
        wiring.sum_up()

    onerror:
        wiring.sum_up()


include: "workflow/rules/generate.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/targets.smk"
