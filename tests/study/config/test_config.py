import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.schema import ProjectConfig
from genvsdisc.study.planning.plan import make_plan

ROOT = Path(__file__).parents[3]
SHIPPED = [ROOT / "config.yaml", ROOT / "workflow/starter.yaml", *sorted(ROOT.glob("examples/**/*.yaml"))]
# That of another workflow, which holds ours under a key of its own.
SHIPPED.remove(ROOT / "examples/module/config.yaml")
GOOD = """\
studies:
  one:
    model: isotropic
    p: 8
    s: [2, 4]
    n: [10, 20]
    seeds: 2
    estimators:
      gen: {method: thresholded_means, penalty: {rate: 1}}
"""


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def plan(old="", new=""):
        assert old in GOOD
        Path("config.yaml").write_text(GOOD.replace(old, new))
        return make_plan(load_project([Path("config.yaml")]))

    return plan


def cache_keys(plan):
    return [part.task.recipe.key for study in plan.studies.values() for part in study.tasks]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("seeds:", "seads:", "line 7, studies.one.seads: unknown key 'seads'. Did you mean 'seeds'?"),
        ("studies:", "studys:", "Did you mean 'studies'?"),
        ("penalty:", "penalti:", "estimators.gen.penalti: unknown key 'penalti'. Did you mean 'penalty'?"),
        ("thresholded_means", "logistc", "line 9, studies.one.estimators.gen.method: unknown method 'logistc'. Did"),
        ("isotropic", "isotropik", "Did you mean 'isotropic'?"),
        ("seeds: 2", "seeds: 2\n    p: 9", "line 8: the key 'p' is repeated; it is also at config.yaml, line 4"),
        ("[2, 4]", "[2, 9]", "studies.one.s: s = 9 exceeds p = 8"),
        ("[2, 4]", "[]", "studies.one.s: the list is empty"),
        ("[10, 20]", "[10, -5]", "studies.one.n: -5 will not do. Write a whole number, 1 or more"),
        ("[10, 20]", "2.5", "whole number"),
        ("[10, 20]", ".nan", "whole number"),
        ("[10, 20]", "{from: 5, to: 9, stepp: 1}", "Did you mean 'step'?"),
        ("[10, 20]", "{from: 9, to: 5, step: 1}", "Swap its ends"),
        ("[10, 20]", "{from: 1, to: 1e12, step: 1}", "the limit is 10,000"),
        ("[10, 20]", "1e12", "GB of memory; the limit is 16 GB"),
        ("seeds: 2", "seeds: 1e12", "the limits are 10,000,000 fits"),
        ("[10, 20]\n    seeds: 2", "10\n    seeds: 5e6", "1,000,000 at each size"),
        ("    seeds: 2\n", "", "studies.one.seeds: this key is missing"),
        ("{rate: 1}", "-1", "gen.penalty: a penalty must be a finite number, 0 or more"),
        ("{rate: 1}", "{rat: 1}", "Did you mean 'rate'?"),
        ("thresholded_means, penalty: {rate: 1}", "logistic, penalty: plugin", "logistic cannot take the penalty"),
        ("penalty: {rate: 1}", "options: {standardise: true}", "Did you mean 'standardize'?"),
        ("penalty: {rate: 1}", "options: {sigma: -1}", "gen.options: "),
        ("thresholded_means", "sklearn.svm.LinearSVC", "takes no penalty"),
        ("thresholded_means, penalty: {rate: 1}", "sklearn.svm.LinearSVM", "Did you mean 'LinearSV"),
        ("thresholded_means, penalty: {rate: 1}", "sklearn.svm.SVC, options: {kernal: rbf}", "Did you mean 'kernel'?"),
        ("thresholded_means", "nowhere.fit", "there is no module 'nowhere'"),
        ("seeds: 2", "seeds: 2\n    params: {prior: 2}", "studies.one.params: prior is 2.0"),
        ("seeds: 2", "seeds: 2\n    params: {priors: 0.2}", "Did you mean 'prior'?"),
        ("isotropic", "gmrf\n    params: {rho: 0.9}", "positive definite"),
        ("seeds: 2", "seeds: 2\n    draw: statistic", "Did you mean 'statistics'?"),
        ("{rate: 1}}", "cv}\n    draw: statistics", "cv needs rows"),
        ("seeds: 2", "seeds: 2\n    draw: statistics\n    refit: true", "the refit needs rows"),
        ("  one:", "  ../up:", "cannot name a study"),
        ("seeds: 2", "seeds: 2\n    output: results", "the workflow itself writes to results"),
        ("  one:", "  fit:", "cannot name a study"),
        ("studies:", "store: results/one/cache\nstudies:", "collides with the store"),
        ("model: isotropic", "table: {path: a.csv, label: y}", "a table study has no"),
        ("p: 8", "p: [8", "not valid YAML"),
        ("seeds: 2", "seeds: !!int abc", "line 7: 'abc' is not a value"),
        ("seeds: 2", "seeds: !!bool maybe", "line 7: 'maybe' is not a value"),
        ("{rate: 1}", "{cv: {folds: 1e9}}", "at most 100,000"),
        (GOOD, "", "holds no settings"),
        (GOOD, "studies: {}", "this is empty"),
    ],
)
def test_a_mistake_gets_its_place_and_remedy(planned, old, new, expected):
    with pytest.raises(InputError) as error:
        planned(old, new)
    assert expected in str(error.value)
    assert str(error.value).startswith("config.yaml")


@pytest.mark.parametrize(
    ("written", "sizes"),
    [
        ("1e4", [10_000]),
        ("[4.0, 4, 010]", [4, 10]),
        ("{from: 25, to: 110, step: 25}", [25, 50, 75, 100]),
        ("{from: 1e2, to: 1e5, factor: 10}", [100, 1000, 10_000, 100_000]),
        ("{from: 10, to: 1000, points: 5}", [10, 32, 100, 316, 1000]),
    ],
)
def test_sizes_are_read_as_meant(planned, written, sizes):
    assert planned("[10, 20]", written).project.studies["one"].scenarios[0].sizes == sizes


@pytest.mark.parametrize("old", ["8", "[2, 4]", "isotropic", "thresholded_means", "{rate: 1}", "seeds"])
@pytest.mark.parametrize("long", ["9" * 5000, "x" * 100_000], ids=["number", "text"])
def test_a_huge_value_gets_a_short_refusal(planned, old, long):
    with pytest.raises(InputError, match=r"^config.yaml, line") as error:
        planned(old, long)
    assert len(str(error.value)) < 1500


def test_spellings_of_one_setting_share_a_lineage(planned):
    assert cache_keys(planned()) == cache_keys(planned("rate: 1}", "rate: 1.0}, options: {standardize: no}"))
    distances = [planned("p: 8", f"p: 8\n    params: {{distance: {d}}}") for d in ("3", "3.0", "[3e0]", "3.5")]
    assert cache_keys(distances[0]) == cache_keys(distances[1]) == cache_keys(distances[2]) != cache_keys(distances[3])


OWN = """
import sys
import numpy as np
from genvsdisc import Model
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.gmrf import GMRF

class Heavy(Isotropic):
    inherit_distribution = True

    def draw(self, label, rows, rng):
        return rng.standard_t(2, (rows, self.p)) + self.means[label]

class Renamed(Isotropic):
    pass

class Network(GMRF):
    pass

class Shifted(Model):
    def __init__(self, p, s, *, shifts: list[float] = [1.0]):
        super().__init__(p, s)

    def draw(self, label, rows, rng):
        return rng.normal(label, size=(rows, self.p))
"""


def test_a_model_may_not_inherit_a_formula_that_its_draws_break(planned):
    Path("own_models.py").write_text(OWN)
    assert planned("isotropic", "own_models.Renamed").studies
    with pytest.raises(InputError, match="on its own draws the rule errs"):
        planned("isotropic", "own_models.Heavy")


def test_a_subclass_inherits_its_parents_traits(planned):
    Path("own_models.py").write_text(OWN)

    def study(model, estimator="logistic, penalty: 0.1"):
        text = GOOD.replace("isotropic", model).replace("thresholded_means, penalty: {rate: 1}", estimator)
        return planned(GOOD, text).project.studies["one"]

    parent, child = study("gmrf"), study("own_models.Network")
    assert child.estimators == parent.estimators
    assert (child.estimators[0].options, child.estimators[0].parsed_penalty.refit) == ({"features": "quadratic"}, True)
    assert child.populations[0].traits == parent.populations[0].traits
    with pytest.raises(InputError, match="logistic cannot be fitted to the means alone"):
        study("own_models.Renamed\n    draw: statistics")
    Path("own_models.py").write_text(OWN.replace("(GMRF):\n    pass", "(GMRF):\n    implied_options = {}"))
    assert study("own_models.Network").estimators[0].options == {}


def test_the_order_of_options_is_free_and_the_order_within_one_is_not(planned):
    Path("own_method.py").write_text("def fit(sample, penalty, a, b): pass")
    first, swapped, within = (
        cache_keys(planned("thresholded_means, penalty: {rate: 1}", f"own_method.fit, options: {options}"))
        for options in ("{a: {x: 1, y: 2}, b: 3}", "{b: 3, a: {x: 1, y: 2}}", "{a: {y: 2, x: 1}, b: 3}")
    )
    assert first == swapped != within


def test_a_setting_declared_as_a_list_is_swept_only_by_a_list_of_lists(planned):
    Path("own_models.py").write_text(OWN)
    one, two = (
        planned("isotropic", f"own_models.Shifted\n    params: {{shifts: {shifts}}}").project.studies["one"]
        for shifts in ("[1, 2]", "[[1, 2], [3]]")
    )
    assert (one.swept, one.scenarios[0].params) == ([], {"shifts": [1, 2]})
    assert {scenario.columns["shifts"] for scenario in two.scenarios} == {"[1.0, 2.0]", "[3.0]"}


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [("statistics", "", "hides your statistics.py"), ("leaves", "import sys; sys.exit()", "raised SystemExit")],
)
def test_a_users_module_that_cannot_be_imported_is_named(planned, name, source, expected):
    Path(f"{name}.py").write_text(source)
    with pytest.raises(InputError, match=expected):
        planned("thresholded_means", f"{name}.fit")


def test_anchors_and_json_are_read(planned):
    anchored = GOOD.replace("studies:", "x-base: &base {p: 9, seeds: 2}\nstudies:").replace("seeds: 2\n", "<<: *base\n")
    as_json = json.dumps(yaml.safe_load(GOOD), indent="\t")
    assert cache_keys(planned(GOOD, anchored)) == cache_keys(planned(GOOD, as_json)) == cache_keys(planned())


def test_labels_stay_text(planned):
    assert planned("gen:", "no:").project.studies["one"].estimators[0].label == "no"


@pytest.mark.slow
@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_configs_are_valid_and_fit_the_schema(path, planned):
    assert make_plan(load_project([path])).studies
    schema = json.loads((ROOT / "docs/config.schema.json").read_text())
    assert schema == ProjectConfig.model_json_schema(), "run: genvsdisc schema > docs/config.schema.json"
    jsonschema.validate(load_project([path]).document.values, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(GOOD.replace("seeds", "seads")), schema)


def test_reading_every_declaration_loads_no_heavy_package():
    code = f"""
import sys
from pathlib import Path
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.config.loading import load_project
dict(METHODS), load_project([Path({str(ROOT / "config.yaml")!r})])
print(*{{"numba", "pandas", "scipy", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == []


def test_a_models_settings_are_read_from_its_signature(planned):
    Path("typed_model.py").write_text(
        "from __future__ import annotations\nimport numpy as np\nfrom genvsdisc.models.isotropic import Isotropic\n"
        "class Typed(Isotropic):\n"
        "    def __init__(self, p, s, *, size: float = 2.0, rng: np.random.Generator | None = None):\n"
        "        super().__init__(p, s, distance=size)\n"
    )
    study = planned("isotropic", "typed_model.Typed\n    params: {size: [2, 3], rng: any}").project.studies["one"]
    assert [scenario.params for scenario in study.scenarios[:2]] == [{"rng": "any"}, {"rng": "any", "size": 3.0}]
    with pytest.raises(InputError, match="Did you mean 'size'"):
        planned("isotropic", "typed_model.Typed\n    params: {sizes: 2}")
