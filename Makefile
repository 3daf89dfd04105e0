# `make` runs every study, `make test` the tests, `make lint` the static checks, `make bench` the benchmarks.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.installed

.PHONY: all install test lint bench

all: $(READY)
	$(BIN)/snakemake --cores $(CORES) --quiet all

install: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks.solvers
