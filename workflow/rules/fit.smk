rule fit:
    """Fit some cells: with all built-in methods, or with one of your own."""
    input:
        samples=wiring.manifests_before("fit"),
    output:
        manifest=update("results/manifests/fit/{job}.json"),
    log:
        wiring.logs / "fit/{job}.log",
    wildcard_constraints:
        job=wiring.jobs,
    priority: wiring.priority("fit")
    threads: wiring.threads("fit")
    resources:
        mem_mb=wiring.mem_mb("fit"),
        runtime=wiring.runtime("fit"),
    params:
        worker=wiring.worker("fit"),
    message:
        "fit {wildcards.job}"
    shell:
        "{params.worker:q} {output.manifest:q} {threads} 3>&2 >{log:q} 2>&1"
