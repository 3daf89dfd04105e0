"""The studies in examples/studies, through Snakemake. All but Efron's are made small."""

import shutil
from pathlib import Path

import pytest
import yaml
from pandas.testing import assert_frame_equal

EXAMPLES = Path(__file__).parents[2] / "examples/studies"


def example(project, name, **changes):
    project.config = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())
    project.study.update(changes)
    shutil.copy(EXAMPLES / "screening.py", project.folder)
    return project


def test_efrons_efficiencies_lie_in_their_intervals(new_project):
    project = example(new_project(), "efficiency")
    project.run()
    ratios = project.table("ratios", "efficiency").query("metric == 'excess_error'").set_index("distance")
    for distance, efficiency in {2: 0.899, 3: 0.641, 4: 0.343}.items():
        assert (
            0.8 * efficiency
            < ratios.loc[distance, "low"]
            < efficiency
            < ratios.loc[distance, "high"]
            < 1.2 * efficiency
        )


def test_recovery_gets_easier_with_rows_and_the_diagram_is_published(new_project):
    project = example(new_project(), "phase_diagram", p=50, seeds=3)
    project.run()
    recall = project.table("summary", "phase_diagram").query("metric == 'recall'").groupby("n")["mean"].mean()
    assert recall[5] < 0.3 < 0.9 < recall[50]
    assert (project.folder / "results/phase_diagram/figures/plot_recovery.png").exists()


def test_a_users_metric_judges_the_elastic_net(new_project):
    project = example(new_project(), "elastic_net", p=20, seeds=3)
    project.run()
    summary = project.table("summary", "elastic_net").query("metric == 'sensitivity' and n == 100")
    assert summary["l1_ratio"].tolist() == [0, 0.1, 0.25, 0.5, 1]
    # The best rule's is Φ(2 − 1.645).
    assert summary["mean"].to_numpy() == pytest.approx(0.639 - 0.035, abs=0.04)
    assert set(project.table("findings", "elastic_net").query("finding == 'winner'")["metric"]) == {
        "auc",
        "sensitivity",
    }


def test_seeds_are_added_within_one_run_and_the_cores_do_not_matter(new_project):
    small = {"p": 32, "s": 4, "n": [25, 200], "seeds": {"min": 5, "max": 20}}
    project = example(new_project(), "until_settled", **small)
    assert "settle" in project.run("--dry-run").text
    fits, numbers = project.run().fits, project.numbers("until_settled")
    assert 2 * 4 * 10 < fits == len(numbers) <= 2 * 4 * 20
    assert "Nothing to be done" in project.run().text
    assert project.run("--forcerun", "fit", cores=2).fits == fits
    assert_frame_equal(project.numbers("until_settled"), numbers)


def test_a_classic_design_with_listed_coefficients_is_published(new_project):
    classics = yaml.safe_load((EXAMPLES.parents[1] / "classics/config.yaml").read_text())
    project = new_project()
    project.config = {"studies": {"mai": classics["studies"]["mai_zou_yuan"] | {"n": 50, "seeds": 3}}}
    project.run()
    assert "[1.668, 0.834, 0, 0, 1.112]" in (project.folder / "results/mai/report.html").read_text()
    assert project.table("known_answer", "mai")["outcome"].notna().any()
