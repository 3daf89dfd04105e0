import numpy as np
import pytest

from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a table. The file has no ending: its format must come from its content."""

    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    def read(content, samples=None, label="label", **options):
        sheet = None if samples is None else save("sheet", samples)
        return read_table(TableOptions(path=save("table", content), samples=sheet, label=label, **options))

    return read


@pytest.fixture
def rng():
    return np.random.default_rng(0)
