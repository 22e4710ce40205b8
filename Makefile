PYTHON ?= python3
BIN := .venv/bin
RUNS ?= 1

.PHONY: install run test lint format bench chaos docs lock check-install check-upgrade check-deploy check-discord check-limits check-llama check-parsers

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	$(BIN)/python -m compileall -q libs services tools
	touch $@

run: install
	$(BIN)/kibitz setup --yes
	exec $(BIN)/kibitz up

test: install
	$(BIN)/kibitz setup --yes --all
	$(BIN)/pytest --numprocesses 3 --dist loadfile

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
	$(BIN)/python -m benchmarks --runs $(RUNS) $(ONLY)

# CHAOS takes --turns, --seed and --without fencing|nonce|erasure.
chaos: install
	$(BIN)/kibitz setup --yes
	$(BIN)/python -m tests.chaos $(CHAOS)

docs: install
	$(BIN)/python -m docs.reference
	$(BIN)/python -m docs.records

# Installs the wheel and a git URL with plain pip, outside the checkout, and has each answer from a docs site.
check-install: install
	checks/install.sh

# Replaces release 1's real services, from git, with today's while members ask.
check-upgrade: install
	$(BIN)/kibitz setup --yes --all
	$(BIN)/pytest checks/upgrade

# Checks deploy/ without a Docker engine; docs/deployment.md says how.
check-deploy: install
	checks/deploy/install_tools.sh .venv/deploy
	KIBITZ_MODEL=anthropic:claude-haiku-4-5 $(BIN)/kibitz setup --yes
	PATH="$(CURDIR)/.venv/deploy/bin:$$PATH" $(BIN)/pytest checks/deploy --numprocesses 2 --dist loadfile

# OPENAPI is the path of openapi.json from Discord's discord-api-spec.
check-discord: install
	$(BIN)/pytest tests/e2e --discord-openapi $(OPENAPI)

# Tries each stated limit from just under to far over, and prints what that costs.
check-limits: install
	$(BIN)/kibitz setup --yes --all
	$(BIN)/pytest checks/limits

# Fails for a parser whose CPU time grows much faster than its input.
check-parsers: install
	$(BIN)/pytest checks/parsers

# Chats with a real llama.cpp server and a real Ollama, from conda-forge. In one prefix, Ollama crashes.
check-llama: install
	test -d .venv/llama || micromamba create --yes --prefix .venv/llama -c conda-forge 'llama.cpp=*=cpu*'
	test -d .venv/ollama || micromamba create --yes --prefix .venv/ollama -c conda-forge 'ollama=*=cpu*'
	PATH="$(CURDIR)/.venv/llama/bin:$(CURDIR)/.venv/ollama/bin:$$PATH" $(BIN)/pytest checks/model_servers

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock
