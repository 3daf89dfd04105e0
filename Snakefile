# Generative against discriminative estimation: `snakemake --cores N [STUDY ...]`.
# Each stage is a rule in workflow/rules/, which runs the script of the same name in workflow/scripts/.
# docs/snakemake.md shows how to add rules of your own, here or from another workflow.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


# A workflow that includes this file has its own `all` and hooks.
_included = planner.request.included
if not _included:

    rule all:
        """Every study in the config, and the page that links them."""
        input:
            planner.all,

    include: "workflow/rules/hooks.smk"


include: "workflow/rules/generate.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/targets.smk"
