"""The scikit-learn face of the methods: validation, no mathematics."""
