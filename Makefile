PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint format bench lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	touch $@

run: install
	$(BIN)/kibitz setup --yes
	exec $(BIN)/kibitz up

test: install
	$(BIN)/kibitz setup --yes --all
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: install
	$(BIN)/kibitz setup --yes
	$(BIN)/python -m benchmarks $(ONLY)

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock
