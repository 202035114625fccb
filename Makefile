PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: install run tools lint docs test test-quick test-slow

install: .venv/installed

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pplbench needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

run: install
	$(BIN)/pplbench configs/quickstart.json

# Tests skip what needs a missing tool, except in CI.
tools: install
	$(BIN)/pplbench setup jags cmdstan beanmachine || test -z "$$CI"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

docs: install
	$(BIN)/mkdocs build

test: lint docs tools
	$(PYTEST)

test-quick: install
	$(PYTEST) --no-ppl

test-slow: tools
	$(PYTEST) -m slow
