"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genvsdisc.cli.workflow import run_snakemake
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TRANSCRIPTS = [page for page in PAGES if "```console" in page.read_text()]
PUBLIC_TABLES = ("airway_counts.csv.gz", "airway_samples.csv", "khan_srbct.csv", "pima.csv")


def examples(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(block, id=page.name) for page in PAGES for block in pattern.findall(page.read_text())]


@pytest.fixture
def readers_data():
    """What the examples take the reader to have."""
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = pd.DataFrame(rng.normal(size=(80, 6)) + 2 * y[:, None], columns=[*"abcde", "insulin"])
    S0, S1 = (np.cov(X[y == label].T) for label in (0, 1))
    table = X.assign(visits=rng.poisson(2 + y))
    return {"X": X, "y": y, "X_new": X[:3], "patient": np.arange(80) // 4, "table": table, "S": S0, "S0": S0, "S1": S1}


@pytest.mark.parametrize("code", examples("python"))
@pytest.mark.slow
def test_python_examples_run(code, readers_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, readers_data)


def shows(expected, output):
    """Whether the output has each stretch between two `...`, in order, however the lines are broken."""
    stretches = (re.escape(" ".join(stretch.split())) for stretch in expected.split("..."))
    return re.search(".*?".join(filter(None, stretches)), " ".join(output.split())) is not None


@pytest.mark.parametrize("page", TRANSCRIPTS, ids=lambda page: page.name)
@pytest.mark.slow
def test_commands_print_what_the_page_shows(page, tmp_path, request):
    text = page.read_text()
    for name in (name for name in PUBLIC_TABLES if name in text):
        shutil.copy(request.getfixturevalue("public_data") / name, tmp_path)
    for name, content in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', text, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(content)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for block in re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, expected = step.partition("\n")
            done = subprocess.run(f"{command} 2>&1", shell=True, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
            assert done.returncode == 0 and shows(expected, done.stdout.decode()), f"{command}\n{done.stdout.decode()}"


def test_the_reference_has_every_public_name():
    import genvsdisc
    from genvsdisc import solvers, theory

    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE))
    for module in (genvsdisc, solvers, theory):
        assert {f"{module.__name__}.{name}" for name in module.__all__ if not name.isupper()} <= listed


@pytest.mark.parametrize("config", examples("yaml"))
@pytest.mark.slow
def test_config_examples_run(config, readers_data, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/own_code", tmp_path / "project"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("data").mkdir()
    pd.concat([readers_data["X"].assign(label=readers_data["y"])] * 5).to_csv("data/pima.csv", index=False)
    Path("config.yaml").write_text(re.sub(r"seeds: \d+", "seeds: 2", config))
    assert run_snakemake(["--cores", "1", "--quiet", "all"]) == 0
    assert all(study.up_to_date for study in make_plan(load_project([Path("config.yaml")])).studies.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text()):
        target, _, anchor = link.partition("#")
        path = page.parent / target if target else page
        assert path.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link
