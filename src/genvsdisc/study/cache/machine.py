"""What, beside the code and its libraries, can move the last digits of a result."""

import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from genvsdisc.core.provenance import Header


@cache
def machine() -> Header:
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return {
        "blas": f"{blas.get('name', 'unknown')} {blas.get('version', '')}".strip(),
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "cpu": _cpu(),
        "release": metadata.version("genvsdisc"),
    }


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
