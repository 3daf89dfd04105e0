"""What, beside the code and its libraries, can move the last digits of a result."""

import platform
from functools import cache

import numpy as np


@cache
def machine() -> dict[str, str]:
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return {
        "blas": f"{blas.get('name', 'unknown')} {blas.get('version', '')}".strip(),
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
    }
