rule aggregate:
    """Publish a study's tables, figures, report and provenance."""
    input:
        evaluations=wiring.evaluations(checkpoints),
    output:
        # A cluster's node is not told of these, or it would use up the copies that a failure is undone from.
        update(
            [
                *multiext("results/{study}/metrics", ".csv", ".parquet"),
                *multiext("results/{study}/summary", ".csv", ".parquet", ".tex"),
                *multiext("results/{study}/comparisons", ".csv", ".parquet"),
                *multiext("results/{study}/findings", ".csv", ".parquet"),
                report("results/{study}/report.html", category=wiring.finished_study, labels={"file": "report"}),
                "results/{study}/headline.json",
                "results/{study}/provenance.json",
            ]
            if workflow.is_main_process
            else []
        ),
        manifest=update("results/manifests/aggregate/{study}.json"),
    log:
        wiring.logs / "aggregate/{study}.log",
    wildcard_constraints:
        study=wiring.studies_in_results,
    priority: wiring.priority("aggregate")
    resources:
        mem_mb=wiring.mem_mb("aggregate"),
        runtime=wiring.runtime("aggregate"),
        backups=wiring.back_up_published,
    params:
        worker=wiring.worker("aggregate"),
    message:
        "aggregate {wildcards.study}"
    shell:
        "{params.worker:q} {output.manifest:q} {threads} 3>&2 >{log:q} 2>&1"


# The same for a study with an `output` folder, whose files `study_file` declares.
use rule aggregate as aggregate_elsewhere with:
    output:
        manifest=update("results/manifests/aggregate/{study}.json"),
    wildcard_constraints:
        study=wiring.studies_elsewhere,


rule index:
    """Link the studies' reports, and weigh the paper's claims."""
    input:
        headlines=wiring.headlines,
    output:
        update(["results/index.html", "results/claims.csv", "results/claims.parquet"]),
        manifest=update("results/manifests/index.json"),
    log:
        wiring.logs / "index/index.log",
    localrule: True
    params:
        worker=wiring.worker("index"),
    message:
        "index"
    shell:
        "{params.worker:q} {output.manifest:q} {threads} 3>&2 >{log:q} 2>&1"
