import os

import pytest

from genvsdisc.core.processes import forked_map


@pytest.mark.parametrize("cores", [1, 2])
def test_items_that_cannot_be_pickled_are_mapped_in_order(cores):
    items = (lambda value=value: (value**2, os.getpid()) for value in range(7))
    squares, processes = zip(*forked_map(lambda item: item(), items, cores), strict=True)
    assert squares == (0, 1, 4, 9, 16, 25, 36)
    assert (os.getpid() in processes) == (cores == 1)


def test_an_error_in_a_child_is_raised():
    with pytest.raises(ZeroDivisionError):
        forked_map(lambda value: 1 / value, [1, 0], 2)
