PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test bench constraints

demo: $(READY)
	$(BIN)/leastwise fit example:abalone --target rings

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n auto

# ONLY picks cases by section or title, as in: make bench ONLY="Ridge sweep"
bench: $(READY)
	$(BIN)/python bench/run.py $(ONLY)

constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
