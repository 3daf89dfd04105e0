rule evaluate:
    """Measure each fit, and check the theory's bounds on it: workflow/scripts/evaluate.py."""
    input:
        fits=planner.before("evaluate"),
    output:
        manifest=update("results/manifests/evaluate/{job}.json"),
    log:
        planner.logs / "evaluate/{job}.log",
    wildcard_constraints:
        job=planner.study_names + r"\.[\w.-]+",
    priority: planner.priority("evaluate")
    threads: planner.threads("evaluate")
    resources:
        mem_mb=planner.mem_mb("evaluate"),
        runtime=planner.runtime("evaluate"),
    params:
        script=planner.script("evaluate.py"),
    message:
        "evaluate {wildcards.job}"
    shell:
        "{params.script} {log:q} {output:q}"


checkpoint settle_round:
    """End a round of `seeds: {min, max, until}`. The next round is planned from its results."""
    input:
        evaluations=planner.before("settle"),
    output:
        touch(planner.logs / "settle/{job}"),
    localrule: True
    message:
        "settle {wildcards.job}"
