"""The fused graphical lasso."""
