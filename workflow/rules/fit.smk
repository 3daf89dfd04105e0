rule fit:
    """Fit some cells, with the built-in methods or one of your own: workflow/scripts/fit.py."""
    input:
        samples=planner.before("fit"),
    output:
        manifest=update("results/manifests/fit/{job}.json"),
    log:
        planner.logs / "fit/{job}.log",
    wildcard_constraints:
        job=planner.study_names + r"\.[\w.-]+",
    priority: planner.priority("fit")
    threads: planner.threads("fit")
    resources:
        mem_mb=planner.mem_mb("fit"),
        runtime=planner.runtime("fit"),
    params:
        script=planner.script("fit.py"),
    message:
        "fit {wildcards.job}"
    shell:
        "{params.script} {log:q} {output:q}"
