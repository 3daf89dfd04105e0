"""The kernel cache, through real processes and a two-module package."""

import errno
import os
import shutil
import subprocess
import sys
import time

import pytest

from genvsdisc.core import scratch

CALLEE = """
from genvsdisc.solvers.compilation import kernel

@kernel
def inner(x):
    return x + 1
"""
CALLER = """
from genvsdisc.solvers.compilation import kernel
from callee import inner

@kernel
def outer(x):
    return 2 * inner(x)
"""
CALL = "import caller; print(caller.outer(1))"


class Project:
    def __init__(self, folder):
        self.source, self.cache = folder / "source", folder / "cache"
        self.source.mkdir()
        (self.source / "callee.py").write_text(CALLEE)
        (self.source / "caller.py").write_text(CALLER)

    def start(self, code=CALL):
        environment = os.environ | {"GENVSDISC_CACHE_DIR": str(self.cache), "PYTHONDONTWRITEBYTECODE": "1"}
        command, pipe = [sys.executable, "-c", code], subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.source, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def finish(self, process):
        """The answer, and whether it was compiled for."""
        out, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        assert errors == "" or (errors.count("\n") == 1 and "compiling" in errors)
        return int(out), bool(errors)

    def run(self, code=CALL):
        return self.finish(self.start(code))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_only_an_edit_to_reachable_code_recompiles(project, tmp_path):
    assert project.run() == (4, True)
    assert sorted(path.name for path in project.source.iterdir()) == ["callee.py", "caller.py"]

    project.source = shutil.copytree(project.source, tmp_path / "elsewhere", copy_function=shutil.copy)
    (project.source / "callee.py").write_text('"""A docstring."""\n# A comment.\n' + CALLEE)
    (project.source / "caller.py").write_text("# A comment.\n" + CALLER)
    (project.source / "unrelated.py").write_text(CALLEE)
    assert project.run() == (4, False)

    (project.source / "callee.py").write_text(CALLEE.replace("+ 1", "+ 2"))
    assert project.run() == (6, True)


def test_an_edit_after_import_does_not_poison_the_cache(project):
    edit = f"open('callee.py', 'w').write({CALLEE.replace('+ 1', '+ 2')!r})"
    assert project.run(f"import caller; {edit}; print(caller.outer(1))") == (4, True)
    assert project.run() == (6, True)


def test_waiting_jobs_compile_once_after_the_first_is_killed(project):
    stuck = project.start(
        "from genvsdisc.solvers import compilation\n"
        "compilation.announce = lambda _: (print('holding the lock', flush=True), input())\n" + CALL
    )
    assert stuck.stdout.readline() == "holding the lock\n"
    jobs = [project.start() for _ in range(3)]
    stuck.kill()
    stuck.communicate()
    assert sorted(map(project.finish, jobs)) == [(4, False), (4, False), (4, True)]


def test_a_damaged_file_is_not_loaded(tmp_path):
    scratch.write(tmp_path / "kernel", b"machine code")
    assert scratch.read(tmp_path / "kernel") == b"machine code"
    (tmp_path / "kernel").write_bytes((tmp_path / "kernel").read_bytes()[:-1])
    assert scratch.read(tmp_path / "kernel") is None


def test_the_folder_falls_back_and_is_private(tmp_path, monkeypatch):
    find, blocked = lambda: scratch.cache_folder.__wrapped__("kernels"), tmp_path / "a file"
    blocked.touch()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.delenv("GENVSDISC_CACHE_DIR", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert find().is_relative_to(tmp_path / "numba")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(blocked))
    assert find().is_relative_to(tmp_path / "xdg")
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    private = find()
    assert private.parent == tmp_path
    assert private.stat().st_mode & 0o777 == 0o700
    private.chmod(0o777)
    assert find() is None


@pytest.mark.parametrize("chosen", ["", "chosen"])
def test_our_variable_keeps_numbas_from_moving_the_folder(chosen, tmp_path, monkeypatch):
    monkeypatch.setenv("GENVSDISC_CACHE_DIR", chosen and str(tmp_path / chosen))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "one job's"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert scratch.cache_folder.__wrapped__("kernels").is_relative_to(tmp_path / (chosen or "xdg"))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_does_not_stop_a_compilation(code, tmp_path, monkeypatch):
    refusals = []

    def refuse(*_):
        refusals.append(code)
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    with scratch.locked(tmp_path / "lock"):
        # A job that is killed now leaves nothing for the next to wait for.
        start = time.monotonic()
        with scratch.locked(tmp_path / "lock", seconds=5):
            assert time.monotonic() - start < 5
        scratch.write(tmp_path / "kernel", b"machine code")
    assert refusals
    assert scratch.read(tmp_path / "kernel") == b"machine code"
