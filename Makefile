PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench accuracy

demo: .venv/with-serve
	@$(BIN)/nbstore demo

# Many tests start nbstore anew, so it is compiled once, even where Python writes no bytecode.
test: .venv/with-dev
	@$(BIN)/python -m compileall -q nbstore plugins migrations
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/with-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/tables.py
	$(BIN)/python benchmarks/frameworks.py
	$(BIN)/python benchmarks/service.py
	$(BIN)/python benchmarks/mail.py speed

accuracy: .venv/with-bench
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/overlaps.py
	$(BIN)/python benchmarks/mail.py accuracy
	$(BIN)/python benchmarks/spelling_accuracy.py $${NBSTORE_DATA:-../shared/data}

# Installs nbstore with one of its extras, and again when its dependencies change.
.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nbstore needs Python 3.11 or later; name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
