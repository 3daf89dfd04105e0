import ast
import json
import subprocess
import sys

import pytest

from genvsdisc.core.source_code import PACKAGE, SETTINGS, closure, fingerprint
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS


def test_only_what_runs_enters_a_fingerprint():
    plain = fingerprint(b"def f(x):\n    return x + 1\n")
    assert plain == fingerprint(b'"""Doc."""\n\ndef f(x):  # why\n    """Doc."""\n    return (x +\n 1)\n')
    assert plain != fingerprint(b"def f(x):\n    return x + 1.0\n")


def test_users_imports_are_followed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine").mkdir()
    files = {
        "__init__": "from .method import fit",
        "method": "from . import helper\ndef fit():\n    from genvsdisc import NaiveBayes",
        "helper": "try:\n    import scipy.linalg\nexcept ImportError:\n    pass",
        "unused": "",
    }
    for name, source in files.items():
        (tmp_path / "mine" / f"{name}.py").write_text(source)
    reached = closure(["mine"])
    assert {"mine", "mine.method", "mine.helper", "genvsdisc.methods.naive_bayes"} <= set(reached.files)
    assert not {"mine.unused", "genvsdisc.methods.logistic"} & set(reached.files)
    assert {"scipy", "sklearn"} <= reached.packages


@pytest.mark.parametrize("path", [*(entry.path for entry in METHODS.values()), *MODELS.values()])
def test_a_closure_holds_all_that_is_loaded_and_no_other_method(path):
    module = path.rpartition(".")[0]
    files = "{name: getattr(module, '__file__', '') for name, module in sys.modules.items()}"
    code = f"import json, sys, {module}; print(json.dumps({files}))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    ours = {name for name, file in loaded.items() if name.startswith("genvsdisc") and not file.endswith("__init__.py")}
    reached = set(closure([module]).files)
    assert {name for name in ours if ".settings." not in name} - {"genvsdisc.core.lazy"} <= reached
    assert reached & {method.path.rpartition(".")[0] for method in METHODS.values()} <= {module}
    assert not {"sklearn", "pandas"} & set(loaded)


def test_packages_only_export():
    """Keys leave our __init__ files out, so nothing may be computed there."""
    for path in PACKAGE.rglob("__init__.py"):
        for node in ast.parse(path.read_text()).body[1:]:
            assert ast.unparse(node).startswith(("from ", "if TYPE_CHECKING", "__all__", "__getattr__")), path


def test_settings_compute_nothing():
    """Keys leave settings/ out, so it may not do arithmetic on arrays or reach code that does."""
    for path in SETTINGS.glob("*.py"):
        reached = closure([f"genvsdisc.settings.{path.stem}"])
        assert reached.packages <= {"pydantic"}, path
        assert not reached.files, path


@pytest.mark.parametrize("line", ["from .inner import f", "from .inner import g as f", "from . import inner as f"])
def test_our_packages_may_export_by_a_relative_import(line, tmp_path, monkeypatch):
    tmp_path /= "genvsdisc"
    (tmp_path / "part").mkdir(parents=True)
    (tmp_path / "part/__init__.py").write_text(line)
    (tmp_path / "part/inner.py").write_text("def f(): pass\ng = f")
    (tmp_path / "user.py").write_text("from genvsdisc.part import f")
    monkeypatch.setattr("genvsdisc.core.source_code.PACKAGE", tmp_path)
    assert "genvsdisc.part.inner" in closure(["genvsdisc.user"]).files
