# `make` runs every study, `make lint` the static checks, and `make bench` the benchmarks.
# `make test` runs the quick tests, and `make test-all` also those that are marked slow.
# `make docs` builds the manual into site/.
# `make classics` sets the tool against published results, and runs the longer studies of classics/config.yaml.
# `make atlas` compares the approaches on many public tables, and `make atlas-corpus` on those in GENVSDISC_DATA.
# `make lowest` runs a few whole studies on the lowest versions that pyproject.toml allows, and `make newest`
# on the pinned versions under the newest Python that they support.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.installed
NEWEST := 3.14

.PHONY: all classics atlas atlas-corpus install test test-all lint docs lowest newest bench

all: $(READY)
	$(BIN)/snakemake --cores $(CORES) --quiet all

classics: $(READY)
	$(BIN)/snakemake --directory classics --cores $(CORES) --quiet all

atlas: $(READY)
	$(BIN)/snakemake --directory atlas --cores $(CORES) --quiet all
	$(BIN)/python -m atlas.analyse

atlas-corpus: $(READY)
	ln -sfn "$${GENVSDISC_DATA:?must name the folder that holds corpus}/corpus" atlas/corpus
	$(BIN)/snakemake --directory atlas --configfile atlas/corpus.yaml --cores $(CORES) --quiet all
	$(BIN)/python -m atlas.analyse

install: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not 11 <= sys.version_info[1] <= $(NEWEST:3.%=%) and "requirements.txt needs Python 3.11 to $(NEWEST): make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# One process more than there are cores, since the tests on Slurm mostly wait.
test: ONLY := -m "not slow"
test test-all: $(READY)
	$(BIN)/python -m pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal $(ONLY)

docs: $(READY)
	$(BIN)/mkdocs build

lint: docs
	$(BIN)/ruff check --no-cache .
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

# uv fetches that Python, unless it is on the PATH.
newest:
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/python -m pip install --quiet uv
	.venv/uv/bin/uv venv --quiet --allow-existing --python $(NEWEST) .venv/newest
	.venv/uv/bin/uv pip install --quiet --python .venv/newest/bin/python --requirement requirements.txt --editable .
	.venv/newest/bin/python -m pytest tests/cli tests/study/execution tests/models/test_subclasses.py

bench: $(READY)
	$(BIN)/python -m benchmarks.solvers
