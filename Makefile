PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint manual benchmarks

demo: $(VENV)/.all
	$(BIN)/samehand demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: $(VENV)/.dev
	$(BIN)/python scripts/update_manual.py

benchmarks: $(VENV)/.bench
	for script in $(filter-out %/common.py %/alterations.py,$(wildcard benchmarks/*.py)); do $(BIN)/python $$script || exit; done

# One stamp for each extra of pyproject.toml that has been installed.
$(VENV)/.all $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
