"""Each edit computes exactly the fits that it must."""

import copy
import os
import random
import shutil
from importlib import metadata

import pytest
from pandas.testing import assert_frame_equal

ADOPT = " (`genvsdisc adopt` keeps the cached cells, if a recomputed sample agrees)"


def test_edits_that_change_nothing_run_no_job(finished):
    study = finished.study
    study["n"], study["p"], study["params"] = [20, 10.0], 12.0, {}
    study["estimators"] = dict(reversed(study["estimators"].items()))
    finished.config["studies"]["tiny"] = dict(reversed(study.items()))
    finished.append("methods/logistic.py", "\n# a comment\n")
    finished.append("solvers/logistic/solver.py", "\n# another\n")
    finished.edit("methods/thresholded_means.py", '"""', '"""In other words. ')
    shutil.rmtree(finished.folder / ".snakemake")
    for path in finished.folder.rglob("*"):
        path.touch()
    assert "Nothing to be done" in finished.run("-n").text
    assert "Nothing to be done" in finished.rerun().text


def test_presentation_follows_the_edit_without_a_fit(finished):
    before = finished.table()
    study = finished.config["studies"].pop("tiny")
    study["title"] = "A <new> title"
    study["params"] = {"prior": 0.5}
    study["estimators"]["it's $(mine)"] = study["estimators"].pop("gen")
    finished.config["studies"]["re-named"] = study
    outcome = finished.rerun()
    assert (outcome.fits, outcome.evaluations) == (0, 0)
    assert_frame_equal(finished.table(study="re-named"), before.replace({"gen": "it's $(mine)"}))
    assert "A &lt;new&gt; title" in (finished.folder / "results/re-named/report.html").read_text()
    index = (finished.folder / "results/index.html").read_text()
    assert 'href="re-named/report.html"' in index
    assert "tiny/" not in index


def test_plotting_code_redraws_without_a_fit(finished):
    figure = finished.folder / "results/tiny/figures/error.png"
    before = figure.read_bytes()
    finished.append(
        "report/figures/style.py",
        "\nfrom matplotlib.figure import Figure as _F\n_save = _F.savefig\n"
        "_F.savefig = lambda self, *a, **k: (self.text(0.5, 0.5, 'draft'), _save(self, *a, **k))\n",
    )
    outcome = finished.rerun()
    assert (outcome.fits, outcome.evaluations) == (0, 0)
    assert figure.read_bytes() != before


def test_growing_computes_the_new_cells_and_shrinking_none(finished):
    first, original = finished.table(), copy.deepcopy(finished.config)
    finished.study.update(n=[10, 15, 20], s=[2, 3], p=[12, 14], seeds=4)
    forecast = finished.run("-n")
    assert forecast.fits == 0
    assert "84 fits to compute, 12 cached" in forecast.text
    assert finished.rerun().fits == 3 * 2 * 2 * 4 * 2 - 12
    assert len(finished.table().merge(first)) == 12

    finished.study.update(n=[15], seeds=2, seeds_per_job=1)
    assert finished.rerun().fits == 0
    assert len(finished.table()) == 2 * 2 * 2 * 2
    assert set(finished.table().n) == set(finished.table("bounds").n) == {15}

    finished.config = original
    assert finished.rerun().fits == 0
    assert_frame_equal(finished.table(), first)


def test_an_estimator_added_or_changed_is_the_only_one_fitted(finished):
    before = finished.table().query("estimator == 'disc'").reset_index(drop=True)
    finished.study["estimators"]["gen"]["penalty"] = 0.3
    finished.study["estimators"]["raw"] = {"method": "thresholded_means", "penalty": 0}
    assert finished.rerun().fits == 12
    after = finished.table()
    assert_frame_equal(after.query("estimator == 'disc'").reset_index(drop=True), before, check_dtype=False)
    assert set(after.query("estimator == 'gen'").penalty) == {0.3}


def test_a_methods_code_recomputes_that_method_with_the_new_code(finished):
    finished.append(
        "methods/thresholded_means.py",
        "\nimport dataclasses as _d\n_fit = fit\n\n"
        "def edited(sample, penalty, *, standardize=False, sigma=None):\n"
        "    return _d.replace(_fit(sample, penalty), penalty=7.0)\nfit = _d.replace(fit, function=edited)\n",
    )
    assert [row["why"] for row in finished.plan()] == [
        "publish only",
        "code of genvsdisc.methods.thresholded_means changed" + ADOPT,
    ]
    assert finished.rerun().fits == 6
    assert set(finished.table().query("estimator == 'gen'").penalty) == {7.0}

    # An edit that keeps the file's size and time fools Python's own cache of bytecode.
    path = finished.folder / "src/genvsdisc/methods/thresholded_means.py"
    finished.call("compileall", path)
    stat = path.stat()
    finished.edit("methods/thresholded_means.py", "penalty=7.0", "penalty=8.0")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert finished.rerun().fits == 6
    assert set(finished.table().query("estimator == 'gen'").penalty) == {8.0}


def test_a_kernels_callee_in_another_file_recomputes_the_method_that_uses_it(finished):
    solvers = finished.folder / "src/genvsdisc/solvers"
    header = "from genvsdisc.solvers.compilation import kernel\n"
    (solvers / "inner.py").write_text(header + "@kernel\ndef inner(x):\n    return x + 1.0\n")
    (solvers / "outer.py").write_text(
        header + "from genvsdisc.solvers.inner import inner\n@kernel\ndef outer(x):\n    return inner(x)\n"
    )
    finished.append(
        "methods/thresholded_means.py",
        "\nimport dataclasses as _d\nfrom genvsdisc.solvers.outer import outer\n_fit = fit\n\n"
        "def edited(sample, penalty, *, standardize=False, sigma=None):\n"
        "    return _d.replace(_fit(sample, penalty), penalty=outer(1.0))\n"
        "fit = _d.replace(fit, function=edited)\n",
    )
    finished.run()
    finished.edit("solvers/inner.py", "1.0", "5.0")
    assert finished.rerun().fits == 6
    assert set(finished.table().query("estimator == 'gen'").penalty) == {6.0}


def test_the_logistic_solvers_code_concerns_logistic_alone(finished):
    finished.append("solvers/logistic/solver.py", "\nEDITED = True\n")
    assert {row["estimator"]: row["to_compute"] for row in finished.plan()} == {"disc": 6, "gen": 0}


def test_a_metrics_code_evaluates_again_without_a_fit(finished):
    before = finished.table()
    finished.edit("evaluation/scores.py", "float(np.abs(gap).max())", "2 * float(np.abs(gap).max())")
    outcome = finished.rerun()
    assert (outcome.fits, outcome.evaluations) == (0, 24), "the metrics and the bounds of 12 fits"
    assert_frame_equal(finished.table(), before.assign(linf_error=2 * before.linf_error))


def test_an_edit_to_a_script_recomputes_what_it_affects(finished):
    def edit(script, old, new):
        path = finished.folder / "workflow/scripts" / script
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return [sum(row[column] for row in finished.plan()) for column in ("to_compute", "to_evaluate")]

    assert edit("fit.py", "stream_of(data, seed), finish)]", "[0], finish)]") == [0, 0]
    assert edit(
        "evaluate.py",
        "[measure(reader.record(fits, n, seed))]",
        "[measure(reader.record(fits, n, seed)) | {'error': 0.25}]",
    ) == [0, 12]
    assert finished.rerun().fits == 0 and set(finished.table().error) == {0.25}
    assert edit("fit.py", 'settings["penalty"]["refit"]', "True") == [12, 12]


def test_another_library_version_recomputes_what_uses_it(finished):
    fake = finished.folder / "libraries/numba-99.0.dist-info"
    fake.mkdir(parents=True)
    (fake / "METADATA").write_text("Metadata-Version: 2.1\nName: numba\nVersion: 99.0\n")
    assert finished.plan()[0]["why"] == f"numba {metadata.version('numba')} -> 99.0" + ADOPT
    assert finished.rerun().fits == 6


def test_studies_and_projects_share_cells(finished, new_project):
    other = new_project()
    other.config["store"] = str(finished.store)
    other.study["n"] = [20, 30]
    other.config["studies"]["wider"] = copy.deepcopy(other.study) | {"n": [30, 40]}
    assert other.rerun(cores=2).fits == 12
    assert len(set(other.table().fit_seconds) & set(finished.table().fit_seconds)) == 6
    assert len(set(other.table().fit_seconds) & set(other.table(study="wider").fit_seconds)) == 6

    assert "Removed 0 files" in finished.command("clean").text
    assert "Nothing to be done" in other.run().text


@pytest.mark.parametrize("flags", [["--config", "recompute=fit"], ["--forceall"]])
def test_recomputation_can_be_forced(finished, flags):
    before = finished.table()
    assert finished.run(*flags).fits == 12
    assert finished.cells("fit") == 12
    assert_frame_equal(finished.numbers(), before.drop(columns="fit_seconds"))
    assert (finished.table().fit_seconds != before.fit_seconds).all()


def test_forcing_one_study_also_replaces_what_others_made_from_its_cells(finished):
    finished.config["studies"]["part"] = copy.deepcopy(finished.study)
    del finished.config["studies"]["part"]["estimators"]["disc"]
    assert finished.run("part", "--config", "recompute=generate").fits == 6
    assert [row["to_compute"] for row in finished.plan() if row["study"] == "tiny"] == [6, 0]
    assert "Current:    NO" in finished.command("explain", "results/tiny/metrics.csv").text


@pytest.mark.parametrize("flags", ["--touch --forceall", "--forceall --until generate", "--forcerun fit tiny"])
def test_flags_that_would_only_discard_cells_are_refused(finished, flags):
    before = finished.cache_files()
    assert "Error: " in finished.run(*flags.split(), ok=False).text
    assert finished.cache_files() == before


def test_kept_samples_are_the_redrawn_ones(finished):
    before = finished.numbers()
    finished.study["keep_samples"] = True
    assert finished.run("--config", "recompute=fit").fits == 12
    assert finished.cells("generate") == 2 * 6
    assert_frame_equal(finished.numbers(), before)


@pytest.mark.parametrize("seed", [0, 1])
def test_any_sequence_of_edits_ends_as_a_fresh_run_does(finished, new_project, seed):
    chance = random.Random(seed)
    choices = {
        "n": [[10], [10, 70], [20, 65, 130]],
        "seeds": [2, 5, 103],
        "s": [[2], [1, 2]],
        "seeds_per_job": [None, 40],
        "params": [{}, {"prior": [0.3, 0.5]}],
    }
    for _ in range(3):
        finished.study.update({key: chance.choice(choices[key]) for key in chance.sample(sorted(choices), 3)})
        finished.study["estimators"]["gen"]["penalty"] = chance.choice([{"rate": 1}, "cv", "oracle"])
        finished.rerun(cores=chance.choice([1, 2]))
    fresh = new_project()
    fresh.config = copy.deepcopy(finished.config)
    fresh.study["seeds_per_job"] = None
    fresh.run(cores=1 + seed)
    assert_frame_equal(finished.numbers(), fresh.numbers(), check_exact=True)
    for name in ("bounds", "findings"):
        assert_frame_equal(finished.table(name), fresh.table(name), check_exact=True)
