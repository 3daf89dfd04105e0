"""How tightly to solve the next sweep's columns, and how far to over-relax them."""

from dataclasses import dataclass
from math import inf, sqrt

# Sweeps without a new smallest change, after which rounding is taken to have won.
PATIENCE = 30


@dataclass
class Pace:
    """Follows the sweeps' changes, and sets from them the next sweep's inner tolerance and over-relaxation."""

    inner_tol: float
    bold: bool
    relaxation: float = 1.0
    change: float = inf
    smallest: float = inf
    sweeps: int = 0
    stalled: int = 0

    def observe(self, change: float) -> None:
        rate, omega = change / self.change if self.change else 0.0, self.relaxation
        self.change, self.sweeps = change, self.sweeps + 1
        self.smallest, self.stalled = (change, 0) if change < self.smallest else (self.smallest, self.stalled + 1)
        self.inner_tol = min(self.inner_tol, 5e-3 * change)
        self.bold &= self.stalled < 3
        if not self.bold:
            self.relaxation = 1.0
        elif self.sweeps > 2 and omega - 0.85 < rate < 1:
            # Young's formulas give the rate of plain sweeps from that of relaxed ones, and the best factor for it.
            plain = min((rate + omega - 1) ** 2 / (omega**2 * rate), 0.95)
            self.relaxation = max(2 / (1 + sqrt(1 - plain)), omega)
        else:
            self.relaxation = max(omega, 1.17)
