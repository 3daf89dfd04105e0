rule fit:
    """Fit one estimator to the cells that the store lacks."""
    input:
        after("fit"),
    output:
        "results/logs/{run}/fit/{job}.done",
    log:
        "results/logs/{run}/fit/{job}.log",
    priority: priority_of("fit")
    threads: threads_for("fit")
    resources:
        mem_mb=mem_mb("fit"),
        runtime=runtime("fit"),
    params:
        script=python("fit.py"),
    message:
        "fit {wildcards.job}"
    shell:
        "{params.script:q} {output:q} {threads} >{log:q}"
