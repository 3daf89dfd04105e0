# A study's name is a target, and so is its folder.
for _target, _files in wiring.targets.items():

    rule:
        name:
            _target
        input:
            _files,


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
