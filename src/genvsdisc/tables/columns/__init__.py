"""From a grid of cells to features, labels and subjects."""
