"""Rerun the studies of this archive, and compare their tables with the published ones: ``python reproduce.py``."""

import hashlib
import json
import os
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).absolute().parent


def is_installed(pin: str) -> bool:
    name, version = pin.split("==")
    return any(found.version == version for found in metadata.distributions(name=name))


def python_with_the_pinned_versions() -> str:
    requirements = HERE / "requirements.txt"
    if all(map(is_installed, requirements.read_text().split())):
        return sys.executable
    print("Installing the pinned versions into .venv", flush=True)
    venv.create(HERE / ".venv", with_pip=True)
    python = str(HERE / ".venv/bin/python")
    if subprocess.call([python, "-m", "pip", "install", "--quiet", "--requirement", requirements]):
        sys.exit("Error: the versions in requirements.txt could not be installed. README.md names the Python to use.")
    return python


def main() -> None:
    contents = json.loads((HERE / "archive.json").read_bytes())
    for name, checksum in contents["files"].items():
        if not (HERE / name).is_file():
            sys.exit(f"Error: {name} is not in the archive. Get it from the authors, and put it there.")
        if hashlib.sha256((HERE / name).read_bytes()).hexdigest() != checksum:
            sys.exit(f"Error: {name} is not the file that was archived. Its SHA-256 should be {checksum}.")
    # Some programs that unpack a zip file drop the permissions.
    for name in contents["executable"]:
        (HERE / name).chmod(0o755)
    command = [python_with_the_pinned_versions(), "-P", "-m", "genvsdisc"]
    environment = os.environ | {"PYTHONPATH": str(HERE / "software")}
    environment.pop("SNAKEMAKE_PROFILE", None)
    run = ["run", *(sys.argv[1:] or ["--cores", "all", "--quiet", "all"])]
    for step in (run, ["verify", "--against", str(HERE / "published")]):
        if status := subprocess.call([*command, *step], cwd=HERE / contents["project"], env=environment):
            sys.exit(status)
    print("Reproduced: every table and verdict agrees with the published one.")


if __name__ == "__main__":
    main()
