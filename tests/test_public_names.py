"""What users import. A name may join this list, and none may leave it."""

import doctest
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parent.parent
PUBLIC = {
    "genvsdisc": (
        "Answer Replay Study WORKFLOW compare load run "
        "DTrace Fit FusedPrecisions InputError LinearDiscriminant LinearRule Logistic Model NaiveBayes Penalty "
        "QuadraticDiscriminant QuadraticRule Sample ShrunkenCentroids SparseDiscriminant "
        "ThresholdedMeans ThresholdedPrecisions"
    ),
    "genvsdisc.solvers": ("dtrace_path graphical_lasso graphical_lasso_path logistic_path"),
    "genvsdisc.theory": (
        "STATEMENTS BernoulliLoss Check Curvature DTraceLoss ExponentialFamilyLoss GMRFLoss IsotropicLoss "
        "LogisticLoss Loss PoissonLoss QuadraticLogisticLoss RestrictedLoss Separability attained_constant cap "
        "certificate check_estimate check_excess_risk check_fit check_thresholding corollaries "
        "excess_risk_constant fixed_point_map minimise smallest_certified_penalty theorem1 theorem2 "
        "theorem2_repaired unique_on_support"
    ),
    "genvsdisc.rules": ("LinearRule QuadraticRule Rule checked_decision log_probabilities predicted_classes"),
    "genvsdisc.methods.tuning": ("tune"),
    "genvsdisc.models.model": ("GaussianModel Model"),
    "genvsdisc.solvers.logistic": ("LogisticPath largest_penalty logistic_path"),
}


@pytest.mark.parametrize("module", PUBLIC)
def test_public_names_can_be_imported(module):
    for name in PUBLIC[module].split():
        assert resolve_name(f"{module}:{name}") is not None


@pytest.mark.parametrize("module", ["genvsdisc", "genvsdisc.solvers", "genvsdisc.theory", "genvsdisc.rules"])
def test_every_export_is_listed(module):
    assert set(resolve_name(module).__all__) == set(PUBLIC[module].split())


DOCUMENTED = {
    name: resolve_name(f"{module}:{name}")
    for module, names in PUBLIC.items()
    for name in names.split()
    if not name.isupper()
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_name_documents_its_parameters_and_has_an_example_that_runs(name):
    documented = DOCUMENTED[name]
    text = inspect.getdoc(documented)
    assert "Examples\n--------\n>>> " in text
    assert inspect.isclass(documented) or "Returns\n-------\n" in text
    described = re.split(r"[,*\s]+", " ".join(re.findall(r"^([\w*, ]+?)(?: : .*)?\n    \S", text, re.MULTILINE)))
    if name not in ("InputError", "Rule"):
        assert set(inspect.signature(documented).parameters) <= set(described)
    # The examples that need a published study are run in tests/api.
    if not documented.__module__.startswith("genvsdisc.api"):
        for example in doctest.DocTestFinder().find(documented):
            assert not doctest.DocTestRunner().run(example).failed


def test_every_path_that_the_manual_names_exists():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    paths = {path for page in pages for path in re.findall(r"`(genvsdisc(?:\.\w+)+)", page.read_text())}
    assert paths
    for path in paths:
        assert resolve_name(path) is not None
