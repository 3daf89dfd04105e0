"""What learning curves show: crossings, burn-in and rates."""
