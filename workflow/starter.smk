# Run with `genvsdisc run --cores 2`, or with `snakemake --cores 2`. The studies are in config.yaml.

from genvsdisc import WORKFLOW


include: WORKFLOW / "Snakefile"
include: WORKFLOW / "workflow/rules/hooks.smk"


rule all:
    input:
        planner.all,


# Add rules of your own here, and their outputs to `all`. A rule may read any published file, or one of these:
#   results/{study}/coefficients.parquet               every fit's coefficients
#   results/{study}/data/s=4,n=100,seed=0.parquet      one sample
