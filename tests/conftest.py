import os
from pathlib import Path

# Tests run side by side, one to a core.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which the project may not redistribute."""
    folder = Path(os.environ.get("GENVSDISC_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "pima.csv").exists():
        pytest.skip("the public tables are absent: set GENVSDISC_DATA to their folder")
    return folder
