rule aggregate:
    """Publish a study's tables, figures, page and provenance: workflow/scripts/aggregate.py."""
    input:
        evaluations=planner.evaluations(checkpoints),
    output:
        manifest=update("results/manifests/aggregate/{study}.json"),
    log:
        planner.logs / "aggregate/{study}.log",
    wildcard_constraints:
        study=planner.study_names + r"(\.[0-9a-f]{12})?",
    priority: planner.priority("aggregate")
    threads: planner.threads("aggregate")
    resources:
        mem_mb=planner.mem_mb("aggregate"),
        runtime=planner.runtime("aggregate"),
    params:
        script=planner.script("aggregate.py"),
    message:
        "aggregate {wildcards.study}"
    shell:
        # The threads render figures. In BLAS they would make the last digits depend on the cores.
        "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1; {params.script} {log:q} {output:q}"


# These are no outputs of `aggregate`, since Snakemake would delete the last results when that job fails on a cluster.
rule study_file:
    """A file that `aggregate` published, such as results/{study}/metrics.csv, report.html or figures/error.png."""
    input:
        manifest=planner.publisher,
    output:
        "{file}",
    wildcard_constraints:
        file=planner.study_files,
    message:
        "published {output}"


rule index:
    """Link the studies' pages, and weigh the paper's claims: workflow/scripts/aggregate.py."""
    input:
        headlines=planner.headlines,
    output:
        update(["results/index.html", "results/claims.csv", "results/claims.parquet"]),
        manifest=update("results/manifests/index.json"),
    log:
        planner.logs / "index/index.log",
    localrule: True
    params:
        script=planner.script("aggregate.py"),
    message:
        "index"
    shell:
        "{params.script} {log:q} {output.manifest:q}"
