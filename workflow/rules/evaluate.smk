rule evaluate:
    """Work out each fit's errors, and check the theory's bounds on it."""
    input:
        fits=wiring.manifests_before("evaluate"),
    output:
        manifest=update("results/manifests/evaluate/{job}.json"),
    log:
        wiring.logs / "evaluate/{job}.log",
    wildcard_constraints:
        job=wiring.jobs,
    priority: wiring.priority("evaluate")
    threads: wiring.threads("evaluate")
    resources:
        mem_mb=wiring.mem_mb("evaluate"),
        runtime=wiring.runtime("evaluate"),
    params:
        worker=wiring.worker("evaluate"),
    message:
        "evaluate {wildcards.job}"
    shell:
        "{params.worker:q} {output.manifest:q} {threads} 3>&2 >{log:q} 2>&1"


checkpoint settle_round:
    """End a round of `seeds: {min, max, until}`. The next round is planned from its results."""
    input:
        evaluations=wiring.manifests_before("settle"),
    output:
        touch(wiring.logs / "settle/{job}"),
    localrule: True
    message:
        "settle {wildcards.job}"
