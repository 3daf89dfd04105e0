"""One file from which a stranger reruns and verifies some studies."""
