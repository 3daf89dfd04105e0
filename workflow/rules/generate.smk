rule generate:
    """Draw each (model, p, s, n, seed) and record its checksum; or read a table and split it."""
    input:
        after("generate"),
    output:
        "results/logs/{run}/generate/{job}.done",
    log:
        "results/logs/{run}/generate/{job}.log",
    priority: priority_of("generate")
    threads: threads_for("generate")
    resources:
        mem_mb=mem_mb("generate"),
        runtime=runtime("generate"),
    params:
        script=python("generate.py"),
    message:
        "generate {wildcards.job}"
    shell:
        "{params.script:q} {output:q} {threads} >{log:q}"
