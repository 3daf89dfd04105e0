# Generative against discriminative estimation: `snakemake --cores N [STUDY ...]`.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    """Every study in the config."""
    input:
        wanted(),


include: "workflow/rules/generate.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/aggregate.smk"


report: "workflow/report/workflow.rst"


onstart:
    start()


onsuccess:
    finish()


onerror:
    finish()
