# `make` runs every study, `make test` the tests, `make lint` the static checks, `make bench` the benchmarks.
# `make docs` builds the manual into site/.
# `make classics` sets the tool against published results, and runs the longer studies of classics/config.yaml.
# `make lowest` runs a few whole studies on the lowest versions that pyproject.toml allows.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.installed

.PHONY: all classics install test lint docs lowest bench

all: $(READY)
	$(BIN)/snakemake --cores $(CORES) --quiet all

classics: $(READY)
	$(BIN)/snakemake --directory classics --cores $(CORES) --quiet all

install: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# One process more than there are cores, since the tests on Slurm mostly wait.
test: $(READY)
	$(BIN)/python -m pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal

docs: $(READY)
	$(BIN)/mkdocs build

lint: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow examples/module/Snakefile
	$(BIN)/lint-imports

lowest:
	$(PYTHON) -m venv .venv/lowest
	.venv/lowest/bin/python -m pip install --quiet uv
	.venv/lowest/bin/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --upgrade \
		--editable . "pytest>=8.4" "hypothesis>=6.135"
	.venv/lowest/bin/genvsdisc compare --help >/dev/null
	.venv/lowest/bin/python -m pytest tests/cli tests/workflow/test_commands.py -k "whole_run or every_file or snakemakes_report"

bench: $(READY)
	$(BIN)/python -m benchmarks.solvers
