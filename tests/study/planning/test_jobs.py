"""How a study's cells are packed into jobs."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning import costs
from genvsdisc.study.planning.jobs import make_jobs
from genvsdisc.study.planning.plan import make_plan
from tests.in_process import run_here

MEANS = {"method": "thresholded_means", "penalty": {"rate": 1}}
SIMULATION = {"model": "isotropic", "p": 500, "s": [2, 8], "n": [50, 400], "seeds": 500, "keep_samples": True}
TABLE = {"table": {"path": "sklearn:iris", "label": "target"}, "train_size": [30], "seeds": 9, "seeds_per_job": 4}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def plan_of(study, **estimators):
    return make_plan(load_project([], {"studies": {"a": study | {"estimators": estimators or {"means": MEANS}}}}))


def cells_of(tasks):
    return [(task.recipe.key, seed, n) for task, cells in tasks for seed, sizes in cells.items() for n in sizes]


def before(job):
    return {job}.union(*map(before, job.after))


@pytest.mark.parametrize("study", [SIMULATION, TABLE])
def test_each_cell_has_one_job_which_comes_after_all_that_it_reads(study):
    planned = plan_of(study, means=MEANS, tuned=MEANS | {"penalty": "cv"}).studies["a"]
    *jobs, last = make_jobs(planned)
    assert len(jobs) > 6
    packed = Counter(cell for job in jobs for cell in cells_of(job.tasks.items()))
    assert packed == Counter(cells_of((part.task, part.task.cells) for part in planned.tasks))
    assert before(last) == {*jobs, last}
    for job in jobs:
        ready = {cell for other in before(job) for cell in cells_of(other.tasks.items())}
        for task, cells in job.tasks.items():
            for source in task.recipe.sources.values():
                needed = {(source.key, seed, n) for seed, sizes in cells.items() for n in sizes}
                assert needed <= ready or (source.key, 0, 0) in ready


def test_names_do_not_depend_on_the_cache_and_only_the_jobs_with_new_cells_are_due():
    small = SIMULATION | {"p": 10, "n": [10], "seeds": 2, "seeds_per_job": 2}
    names = [job.name for job in make_jobs(plan_of(small | {"seeds": 4}).studies["a"])]
    run_here(plan_of(small))
    assert plan_of(small).studies["a"].up_to_date
    jobs = make_jobs(plan_of(small | {"seeds": 4}).studies["a"])
    assert [job.name for job in jobs] == names
    assert [job.due for job in jobs] == [False, True] * 3 + [True]


@pytest.mark.parametrize(("seconds", "jobs"), [(0.5, 1), (2, 2), (20, 4), (100, 8)])
def test_work_is_shared_out_unless_start_up_would_outlast_it(monkeypatch, seconds, jobs):
    monkeypatch.setattr(costs, "seconds", lambda study, task, sizes: seconds / 64)
    monkeypatch.setattr(costs, "total_seconds", lambda study, tasks: seconds)
    planned = plan_of(SIMULATION | {"s": 2, "seeds": 64}).studies["a"]
    assert sum(job.stage == "fit" for job in make_jobs(planned)) == jobs


def test_a_compressed_h5ad_asks_for_the_memory_of_its_data(bench):
    anndata = pytest.importorskip("anndata")
    X = np.zeros((200, 5000), np.float32)
    X[:, :3] = np.random.default_rng(0).normal(size=(200, 3))
    obs = pd.DataFrame({"y": np.arange(200) % 2}, index=pd.Index([f"c{i}" for i in range(200)], dtype=object))
    var = pd.DataFrame(index=pd.Index([f"g{j}" for j in range(5000)], dtype=object))
    asked = []
    for compression in (None, "gzip"):
        anndata.AnnData(X, obs, var).write_h5ad(path := f"{compression}.h5ad", compression=compression)
        study = {"table": {"path": path, "label": "y"}, "train_size": 20, "seeds": 2}
        job = make_jobs(bench.plan(study | {"estimators": {"nb": {"method": "naive_bayes"}}}).studies["a"])[0]
        asked.append(costs.megabytes(job) - 600)
    assert asked[1] > 6 * X.size * 8 / 1e6
    assert asked[1] == pytest.approx(asked[0], rel=0.1)
