"""The graphical lasso against glassoFast. Our time includes checking the input and certifying the result."""

import numpy as np

from benchmarks.solvers.measure import Row, attempt, time_ours, time_peer
from benchmarks.solvers.peers import Peers
from genvsdisc.models.gmrf import GMRF
from genvsdisc.solvers.glasso import graphical_lasso


def residual(S: np.ndarray, precision: np.ndarray, penalties: np.ndarray) -> float:
    gap = np.linalg.inv(precision) - S
    violations = np.where(precision != 0, np.abs(gap - penalties * np.sign(precision)), np.abs(gap) - penalties)
    return float(violations.max())


def peer_seconds(peers: Peers, S: np.ndarray, penalties: np.ndarray) -> float:
    with peers.job("glassoFast", "glassofast.R", S=S, penalties=penalties) as job:
        return time_peer(job.run, lambda: residual(S, job.output("precision"), penalties), 1e-5)


def compare(peers: Peers, graph: str, rho: float, p: int, n: int, multiple: float = 1.0) -> Row:
    """The correlation matrix of n rows, at a multiple of the penalty √(log p / n)."""
    rows = GMRF(p, 0, graph=graph, rho=rho).draw(0, n, np.random.default_rng(0))
    S, penalty = np.corrcoef(rows, rowvar=False), multiple * np.sqrt(np.log(p) / n)
    penalties = penalty * (1 - np.eye(p))
    seconds, fit = time_ours(lambda: graphical_lasso(S, penalty))
    times = {"glassoFast": attempt(peer_seconds, peers, S, penalties)}
    at_least, aim = (2, 4) if p <= 100 else (3, 8)
    return Row(seconds, residual(S, fit.precision, penalties), times, ["glassoFast"], at_least, aim)


WORKLOADS = {
    "Glasso chain, p = 100": lambda peers: compare(peers, "chain", 0.4, 100, 200),
    "Glasso chain, p = 500": lambda peers: compare(peers, "chain", 0.4, 500, 250),
    "Glasso grid, p = 500": lambda peers: compare(peers, "grid", 0.22, 500, 250),
    "Glasso hub, p = 1000": lambda peers: compare(peers, "hub", 0.2, 1000, 500),
    "Glasso chain, p = 500, at 0.4 λ": lambda peers: compare(peers, "chain", 0.4, 500, 250, 0.4),
}
