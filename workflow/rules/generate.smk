rule generate:
    """Draw each (model, p, s, n, seed) and record its checksum; or read a table and split it."""
    input:
        table=wiring.manifests_before("generate"),
    output:
        manifest=update("results/manifests/generate/{job}.json"),
    log:
        wiring.logs / "generate/{job}.log",
    wildcard_constraints:
        job=wiring.jobs,
    priority: wiring.priority("generate")
    threads: wiring.threads("generate")
    resources:
        mem_mb=wiring.mem_mb("generate"),
        runtime=wiring.runtime("generate"),
    params:
        worker=wiring.worker("generate"),
    message:
        "generate {wildcards.job}"
    shell:
        "{params.worker:q} {output.manifest:q} {threads} 3>&2 >{log:q} 2>&1"
