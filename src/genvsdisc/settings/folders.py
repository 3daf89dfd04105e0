"""Where a project's results go."""

from pathlib import Path

RESULTS = Path("results")
LOGS = RESULTS / "logs"
INDEX_FILES = ("index.html", "claims.csv", "claims.parquet")
