PYTHON ?= python3
BIN := .venv/bin
# Many tests mostly wait, so three at a time suit even two cores. A file's tests share its servers.
JOBS ?= 3
PYTEST := $(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder

.PHONY: help demo test quick lint format chaos bench services-up services-down valkey constraints

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

demo: .venv/with-demo ## Stream real grocery baskets through the service, with no server
	@$(BIN)/stream-lism demo $(ARGS)

test: .venv/with-test ## Run the tests, and name those that had to be skipped
	$(PYTEST) $(ARGS)

quick: .venv/with-test ## Run the tests that are not marked slow
	$(PYTEST) -m "not slow" $(ARGS)

lint: .venv/with-lint ## Check style, formatting, layers and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: .venv/with-lint ## Fix style and formatting
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

chaos: .venv/with-test ## Stream baskets through crashes and outages, then check every count
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/with-bench ## Measure against the peers and rewrite docs/performance.md
	$(BIN)/python -m benchmarks $(ARGS)

services-up: ## Start Kafka and Redis on loopback, without Docker
	@$(PYTHON) -m scripts.servers up

services-down: ## Stop them; their data stays in .services/
	@$(PYTHON) -m scripts.servers down

valkey: .services/valkey/bin/valkey-server ## Install Valkey for the tests, with micromamba

constraints: .venv/with-lint ## Pin new dependencies; ARGS=--upgrade moves all the pins
	$(BIN)/uv pip compile pyproject.toml --all-extras --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file constraints.txt $(ARGS)

.services/valkey/bin/valkey-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.services/valkey -c conda-forge valkey-server

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"stream-lism needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# .venv/with-NAME records that the extra NAME is installed.
.venv/with-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing stream-lism[$*] into .venv..."
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[$*]'
	@touch $@
