# A study's name is a target.
for _study in wiring.studies:

    rule:
        name:
            _study
        input:
            wiring.files_of(_study),


rule study_file:
    """Any further file that `aggregate` wrote. Which there are depends on the study, and for figures on its results."""
    input:
        manifest=wiring.manifest_behind,
    output:
        "{file}",
    wildcard_constraints:
        file=wiring.study_files,
    message:
        "published {output}"
