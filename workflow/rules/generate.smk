rule generate:
    """Draw each (model, p, s, n, seed), or read a table and split it: workflow/scripts/generate.py."""
    input:
        table=planner.before("generate"),
    output:
        manifest=update("results/manifests/generate/{job}.json"),
    log:
        planner.logs / "generate/{job}.log",
    wildcard_constraints:
        job=planner.study_names + r"\.[\w.-]+",
    priority: planner.priority("generate")
    threads: planner.threads("generate")
    resources:
        mem_mb=planner.mem_mb("generate"),
        runtime=planner.runtime("generate"),
    params:
        script=planner.script("generate.py"),
    message:
        "generate {wildcards.job}"
    shell:
        "{params.script} {log:q} {output:q}"
