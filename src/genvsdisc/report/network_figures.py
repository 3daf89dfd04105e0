"""Heat maps of the true and estimated difference between two networks."""

from collections.abc import Iterator

import numpy as np

from genvsdisc.report.analysis import Analysis, written
from genvsdisc.report.results import Network
from genvsdisc.report.style import DIVERGING, GREY, PAGE_WIDTH, Plate, facet_grid, literal

_MOST_NETWORKS = 6
_MOST_PIXELS = 200


def figures(analysis: Analysis) -> Iterator[Plate]:
    networks = analysis.results.networks
    chosen = np.unique(np.linspace(0, len(networks) - 1, min(len(networks), _MOST_NETWORKS)).round().astype(int))
    for page, index in enumerate(chosen, 1):
        yield _heat_maps(analysis, networks[index], "difference_maps" + (f"_{page}" if page > 1 else ""))


def _heat_maps(analysis: Analysis, network: Network, name: str) -> Plate:
    matrices = [("Truth", network.truth), *network.estimates.items()]
    columns = min(len(matrices), 4)
    side = min(2.4, (PAGE_WIDTH - 1.15 - 0.16 * (columns - 1)) / columns)
    titles = [literal(title) for title, _ in matrices]
    figure, axes = facet_grid(titles, "Node", "Node", columns=columns, height=side, left=0.5, right=0.65)
    limit = float(np.abs(network.truth).max()) or max(float(np.abs(matrix).max()) for _, matrix in matrices) or 1.0
    edge = len(network.truth) - 0.5
    for ax, (_, matrix) in zip(axes, matrices, strict=True):
        image = ax.imshow(
            _pooled(matrix), DIVERGING, vmin=-limit, vmax=limit, interpolation="none", extent=(-0.5, edge, edge, -0.5)
        )
        ax.grid(False)
        ax.spines[:].set(visible=True, color=GREY)
    box, width = axes[columns - 1].get_position(), figure.get_figwidth()
    figure.colorbar(image, figure.add_axes((1 - 0.56 / width, box.y0, 0.09 / width, box.height)), extend="both")
    shown = [key for key in (*analysis.varying, "n", "seed") if key in network.cell]
    cell = ", ".join(f"{key} = {written(network.cell[key])}" for key in shown)
    return Plate(name, f"The true difference Θ₁ − Θ₀ and its estimates from one sample: {cell}.", figure)


def _pooled(matrix: np.ndarray) -> np.ndarray:
    """The largest entry of each block, lest a lone edge of a large network fall between pixels."""
    block = -(-len(matrix) // _MOST_PIXELS)
    count = -(-len(matrix) // block)
    blocks = np.pad(matrix, (0, count * block - len(matrix))).reshape(count, block, count, block)
    high, low = blocks.max(axis=(1, 3)), blocks.min(axis=(1, 3))
    return np.where(high >= -low, high, low)
