"""Heat maps of the true and estimated difference between two networks."""

from collections.abc import Iterator

import numpy as np

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import written
from genvsdisc.core.arrays import Floats
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import DIVERGING, GREY, PAGE_WIDTH, Plate

_MOST_NETWORKS = 6
_MOST_PIXELS = 200


def figures(analysis: Analysis) -> Iterator[Plate]:
    """A row for each network, on one colour scale."""
    networks = analysis.results.networks[:_MOST_NETWORKS]
    if not networks:
        return
    labels = [label for label in analysis.labels if any(label in network.estimates for network in networks)]
    panels: list[tuple[str, Floats | None]] = []
    for network in networks:
        setting = [f"{key} = {written(network.cell[key])}" for key in analysis.varying if key in network.cell]
        panels += [(", ".join(["Truth", *setting]), network.truth), *((x, network.estimates.get(x)) for x in labels)]
    columns, titles = 1 + len(labels), [title for title, _ in panels]
    side = min(2.4, (max(PAGE_WIDTH, 1.5 * columns) - 1.2 - 0.16 * (columns - 1)) / columns)
    alike = len({len(network.truth) for network in networks}) == 1
    figure, axes = Grid("Node", "Node", columns, alike, alike, height=side, left=0.55, right=0.65).figure(titles, {})
    limit = max(float(np.abs(network.truth).max()) for network in networks) or 1.0
    for ax, (_, matrix) in zip(axes, panels, strict=True):
        if matrix is None:
            ax.text(0.5, 0.5, "No estimate", ha="center", color=GREY, transform=ax.transAxes)
        else:
            extent = (-0.5, len(matrix) - 0.5, len(matrix) - 0.5, -0.5)
            image = ax.imshow(_pooled(matrix), DIVERGING, vmin=-limit, vmax=limit, interpolation="none", extent=extent)
        ax.grid(False)
        ax.spines[:].set(visible=True, color=GREY)
    box, width = axes[0].get_position(), figure.get_figwidth()
    figure.colorbar(image, figure.add_axes((1 - 0.56 / width, box.y0, 0.09 / width, box.height)), extend="both")
    cell = ", ".join(f"{key} = {networks[0].cell[key]}" for key in ("n", "seed") if key in networks[0].cell)
    yield Plate("difference_maps", f"The true difference Θ₁ − Θ₀ and its estimates from one sample ({cell}).", figure)


def _pooled(matrix: Floats) -> Floats:
    """The largest entry of each block, lest a lone edge of a large network fall between pixels."""
    block = -(-len(matrix) // _MOST_PIXELS)
    count = -(-len(matrix) // block)
    blocks = np.pad(matrix, (0, count * block - len(matrix))).reshape(count, block, count, block)
    high, low = blocks.max(axis=(1, 3)), blocks.min(axis=(1, 3))
    return np.where(high >= -low, high, low)
