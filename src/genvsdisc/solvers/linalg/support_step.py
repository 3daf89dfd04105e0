"""The exact step of a lasso on a Gram matrix: solve the equations of the present signs by Cholesky's method."""

from math import sqrt

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import add_multiple, copy_into


@bare_kernel
def factorise(upper: Floats) -> bool:
    """Overwrite the upper triangle of A with U, where U'U = A, and return whether A is positive definite.

    A pivot that is lost to rounding is replaced by a small one.
    """
    size, definite = len(upper), True
    for a in range(size):
        row = upper[a, a:]
        floor = 1e-14 * row[0]
        for b in range(0, a - 3, 4):
            p, q, r, s = upper[b, a:], upper[b + 1, a:], upper[b + 2, a:], upper[b + 3, a:]
            of_p, of_q, of_r, of_s = p[0], q[0], r[0], s[0]
            for c in range(len(row)):
                row[c] -= of_p * p[c] + of_q * q[c] + of_r * r[c] + of_s * s[c]
        for b in range(a - a % 4, a):
            add_multiple(row, -upper[b, a], upper[b, a:])
        definite &= row[0] > 0
        row[0] = max(abs(row[0]), floor)
        shrink = 1 / sqrt(row[0])
        for c in range(len(row)):
            row[c] *= shrink
    return definite


@bare_kernel
def solve_factored(upper: Floats, x: Floats) -> None:
    """Overwrite x with (U'U)⁻¹x."""
    for a in range(len(x)):
        x[a] /= upper[a, a]
        add_multiple(x[a + 1 :], -x[a], upper[a, a + 1 :])
    for a in range(len(x) - 1, -1, -1):
        row, known = upper[a, a + 1 :], x[a + 1 :]
        total = 0.0
        for b in range(len(known)):
            total += row[b] * known[b]
        x[a] = (x[a] - total) / upper[a, a]


@bare_kernel
def eliminate(upper: Floats, gone: int) -> None:
    """Make U the factor of A without one variable, by rotating its row into the rows below."""
    for a in range(gone + 1, len(upper)):
        row, spare = upper[a, a:], upper[gone, a:]
        length = sqrt(row[0] * row[0] + spare[0] * spare[0])
        cos, sin = row[0] / length, spare[0] / length
        for b in range(len(row)):
            row[b], spare[b] = cos * row[b] + sin * spare[b], cos * spare[b] - sin * row[b]
    for a in range(len(upper)):
        upper[a, gone] = upper[gone, a] = 0.0
    upper[gone, gone] = 1.0


@bare_kernel
def descend_on_support(upper: Floats, downhill: Floats, support: Ints, l1: Floats, z: Floats, step: Floats) -> None:
    """Go to the minimum for the present signs. A coefficient that reaches zero on the way stays there.

    ``step`` is room to work in, of the support's length.
    """
    for _ in range(len(support)):
        copy_into(step, downhill)
        solve_factored(upper, step)
        length, blocking = 1.0, -1
        for a in range(len(support)):
            coef = z[support[a]]
            if l1[support[a]] > 0 and coef * (coef + length * step[a]) < 0:
                length, blocking = -coef / step[a], a
        for a in range(len(support)):
            z[support[a]] += length * step[a]
            downhill[a] *= 1 - length
        if blocking < 0:
            return
        z[support[blocking]] = downhill[blocking] = 0.0
        eliminate(upper, blocking)
