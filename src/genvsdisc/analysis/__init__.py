"""Statistics over seeds and splits, and the conclusions drawn from them."""
