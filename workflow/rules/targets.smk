# A study's name is a target, and so is its folder.
for _target, _files in planner.targets(_included).items():

    rule:
        name:
            _target
        input:
            _files,


rule export_coefficients:
    """Every fit's coefficients, on request: workflow/scripts/export.py."""
    input:
        planner.coefficients,
    output:
        "results/{study}/coefficients.parquet",
    log:
        planner.logs / "coefficients/{study}.log",
    wildcard_constraints:
        study=planner.study_names,
    params:
        script=planner.script("export.py"),
    shell:
        "{params.script} {log:q} {output:q}"


rule export_sample:
    """One cell's sample, on request, such as results/figure2/data/s=4,n=100,seed=0.parquet."""
    input:
        planner.sample,
    output:
        "results/{study}/data/{cell}.parquet",
    log:
        planner.logs / "sample/{study}.{cell}.log",
    wildcard_constraints:
        study=planner.study_names,
        cell=r"[^/]*=[^/]*",
    params:
        script=planner.script("export.py"),
    shell:
        "{params.script} {log:q} {output:q}"
