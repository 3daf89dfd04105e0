rule aggregate:
    """Publish a study's tables, figures, report and provenance."""
    input:
        after("aggregate"),
    output:
        "results/logs/{run}/aggregate/{job}.done",
    log:
        "results/logs/{run}/aggregate/{job}.log",
    priority: priority_of("aggregate")
    threads: threads_for("aggregate")
    resources:
        mem_mb=mem_mb("aggregate"),
        runtime=runtime("aggregate"),
    params:
        script=python("aggregate.py"),
    message:
        "aggregate {wildcards.job}"
    shell:
        "{params.script:q} {output:q} {threads} >{log:q}"


rule index:
    """Link the studies' reports, and weigh the paper's claims."""
    input:
        after("index"),
    output:
        "results/logs/{run}/index/{job}.done",
    log:
        "results/logs/{run}/index/{job}.log",
    localrule: True
    threads: threads_for("index")
    resources:
        mem_mb=mem_mb("index"),
        runtime=runtime("index"),
    params:
        script=python("index.py"),
    message:
        "index {wildcards.job}"
    shell:
        "{params.script:q} {output:q} {threads} >{log:q}"


# A study's name is a target, and so is each file in its folder.
for target, study in targets().items():

    rule:
        name:
            target
        input:
            wanted(study),


# `snakemake --report` shows the figures that some rule marks.
for path, figure in figures().items():

    rule:
        name:
            f"figure {path}"
        output:
            report(path, caption="../report/figure.rst", category=figure["study"], labels={"figure": figure["name"]}),
        params:
            caption=lambda wildcards, caption=figure["caption"]: caption,
        shell:
            "false"
