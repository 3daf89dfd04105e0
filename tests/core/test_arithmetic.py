import math

import pytest

from genvsdisc.core.arithmetic import expression
from genvsdisc.settings.errors import InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("round(sqrt(p))", 5),
        ("p // 4 + 2 ** 3", 15),
        ("0.1 * p", 3),
        ("0.1 * 3", 0.3),
        ("int(0.57 * 100)", 57),
        ("sqrt(2)", math.sqrt(2)),
        ("max(1, -p, log(8, 2))", 3),
        ("1 < p <= 30 and not p % 7 == 0", True),
        ("0.1 * p <= 3", True),
        ("round(5, -1000000000)", 0),
    ],
)
def test_a_value_is_what_a_person_would_write(text, value):
    found = expression(text)({"p": 30})
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "not arithmetic"),
        ("p.real", "not arithmetic"),
        ("[p] * 9", "not arithmetic"),
        ("'a' * 9", "not arithmetic"),
        ("round(p, digits=1)", "not arithmetic"),
        ("1 << p", "not arithmetic"),
        ("p ^ 2", r"written \*\*"),
        ("9 ** 9 ** 9 ** 9", "exceeds"),
        ("p ** p", "exceeds"),
        ("1e999", "exceeds"),
        ("(-8) ** 0.5", "no value"),
        ("1 / (p - 30)", "no value at p = 30"),
        ("pp + 1", "Did you mean 'p'"),
        ("graph * 2", "graph is 'chain'"),
        ("min(p", "in quotes"),
        ("(" * 250 + "p", "will not do"),
        ("1+" * 200 + "1", "limit is 300"),
    ],
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        expression(text)({"p": 30, "graph": "chain"})
