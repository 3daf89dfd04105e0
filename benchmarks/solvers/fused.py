"""The fused graphical lasso against GGLasso. Our time includes checking the input and certifying the result.

GGLasso leaves the diagonal unfused, and adds the two likelihoods where we average them, so its penalties are doubled.
"""

import numpy as np

from benchmarks.solvers.measure import Row, attempt, time_ours, time_peer
from benchmarks.solvers.peers import Peers
from genvsdisc.models.gmrf import GMRF
from genvsdisc.solvers.fused import FusedLasso


def residual(S: np.ndarray, precisions: np.ndarray, class_penalty: float, penalty: float) -> float:
    """The steepest fall of the objective when an entry moves in one class, or in both together."""
    gradients, off = (S - np.linalg.inv(precisions)) / 2, 1 - np.eye(S.shape[1])

    def slope(values: np.ndarray, direction: float) -> np.ndarray:
        return np.where(values == 0, abs(direction), np.sign(values) * direction)

    def fall(zero: float, one: float) -> float:
        sparsity = class_penalty * (slope(precisions[0], zero) + slope(precisions[1], one))
        rise = sparsity + penalty * slope(precisions[1] - precisions[0], one - zero)
        return -float((zero * gradients[0] + one * gradients[1] + off * rise).min())

    return max(fall(sign * zero, sign * one) for zero, one in ((1, 0), (0, 1), (1, 1)) for sign in (1, -1))


def compare(peers: Peers, p: int, n: int, multiple: float = 1.0, dense_rank: int = 0) -> Row:
    """Ten edges of a chain flip. λ₂ is ¼·√(log p / n) on unit variances, and λ₁ a multiple of twice that."""
    model, rng = GMRF(p, 10, rho=0.4, dense_rank=dense_rank), np.random.default_rng(0)
    S = np.stack([np.corrcoef(model.draw(label, n, rng), rowvar=False) for label in (0, 1)])
    penalty = np.sqrt(np.log(p) / n) / 4
    penalties, gaps = np.array([2 * multiple * penalty, penalty]), []
    seconds, fit = time_ours(lambda: FusedLasso(*S, fuse_diagonal=False).solve(penalty, penalties[0]))

    def peer_seconds() -> float:
        with peers.job("gglasso", "gglasso_fused.py", S=S, penalties=2 * penalties) as job:

            def judge() -> float:
                gaps.append(np.abs(job.output("precisions") - fit.precisions).max())
                return residual(S, job.output("precisions"), *penalties)

            return time_peer(job.run, judge, 1e-7)

    times = {"GGLasso": attempt(peer_seconds)}
    note = f"the two estimates differ by {min(gaps):.0e}." if gaps else ""
    return Row(seconds, residual(S, fit.precisions, *penalties), times, ["GGLasso"], 3, 10, note)


WORKLOADS = {
    "Fused chain, p = 100": lambda peers: compare(peers, 100, 200),
    "Fused chain, p = 300": lambda peers: compare(peers, 300, 200),
    "Fused dense, p = 100, at 0.2 λ₁": lambda peers: compare(peers, 100, 200, 0.2, dense_rank=10),
    "Fused chain, p = 300, at 0.4 λ₁": lambda peers: compare(peers, 300, 200, 0.4),
}
