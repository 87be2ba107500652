# Every target sets up what it needs in a virtual environment inside the checkout.

PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := -m pytest -n auto --maxprocesses 4 --dist worksteal -rs

.PHONY: demo test test-benchmarks test-pages lint setup-r test-oldest
.PRECIOUS: $(VENV)/.has-%

demo: $(VENV)/.installed
	$(BIN)/python vignettes/demo.py

# The R tests run if R and rpy2 are there (see setup-r), and otherwise skip.
test: $(VENV)/.has-test
	$(BIN)/python $(PYTEST)

# The simulation's own driver is checked apart, since the tests import no benchmark.
test-benchmarks: $(VENV)/.has-test
	$(BIN)/python $(PYTEST) --import-mode=importlib benchmarks/test_simulation.py

# Only that the README, the vignettes and the docs print what they show.
test-pages: $(VENV)/.has-test
	$(BIN)/python $(PYTEST) -k prints_what_it_shows

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Needs R and its headers.
setup-r: $(VENV)/.has-test-r

# The tests, on the oldest Python and the oldest dependencies that pyproject.toml allows.
# The first vignette prints figures for gradient boosting, which differ between versions of scikit-learn.
# SciPy 1.11 gives Student's quantiles to nine digits, so a clustered fit's intervals match R's no closer.
test-oldest:
	$(OLDEST_PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/python -m pip install --quiet uv
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable '.[test]'
	.venv-oldest/bin/python $(PYTEST) -k "not first-analysis and not python_reads_what_r_fitted"

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
