rule evaluate:
    """Work out each fit's errors, and check the theory's bounds on it."""
    input:
        after("evaluate"),
    output:
        "results/logs/{run}/evaluate/{job}.done",
    log:
        "results/logs/{run}/evaluate/{job}.log",
    priority: priority_of("evaluate")
    threads: threads_for("evaluate")
    resources:
        mem_mb=mem_mb("evaluate"),
        runtime=runtime("evaluate"),
    params:
        script=python("evaluate.py"),
    message:
        "evaluate {wildcards.job}"
    shell:
        "{params.script:q} {output:q} {threads} >{log:q}"
