# Every target does its own set-up, into .venv and .cache.

REPO = .
SIZE = 135M
BIN = .venv/bin
SERVICE_TESTS = tests/access tests/audit tests/tasks tests/claims tests/dispatch tests/inbox tests/notes/test_proposals.py

.PHONY: help up down test test-all test-slow test-wine lint lint-systems format docs bench ollama lock wheels venv dev

help:
	@echo "make up [REPO=path]      start Sidecar on this repository, or on another"
	@echo "make down [REPO=path]    stop it"
	@echo "make test [ARGS=...]     run the linters, then pytest with ARGS"
	@echo "make test-all            that, then test-slow: many processes, a real model, a browser, Node.js and PostgreSQL"
	@echo "make test-wine           run the main job from the wheel, with Windows CPython under wine"
	@echo "make lint-systems        check the types as they are on Windows and macOS"
	@echo "make lint, make format   run the linters alone; fix what ruff can"
	@echo "make bench [ARGS=...]    measure the figures of docs/performance.md; ARGS=--help lists them"
	@echo "make docs                rewrite docs/reference/ from the declarations"
	@echo "make ollama [SIZE=1.7B]  install a real Ollama and a small model, for live tests and benchmarks"
	@echo "make lock [ARGS=-U]      pin the dependencies of pyproject.toml in constraints.txt; -U upgrades them"
	@echo "make wheels              check that no supported system needs a compiler to install"

# Some shells leave the tilde in REPO=~/path as it is.
up down: venv
	@$(BIN)/sidecar $@ --root "$(patsubst ~/%,$(HOME)/%,$(REPO))"

test: lint
	$(BIN)/pytest -n 3 -m "not slow" $(ARGS)

test-all: test lint-systems test-slow

test-slow: dev
	$(BIN)/pytest -n 2 -m slow
	TEST_DATABASE=postgres $(BIN)/pytest -n 2 $(SERVICE_TESTS)

test-wine: dev
	$(BIN)/python .ci/wine.py

lint-systems: dev
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: dev
	@$(BIN)/python -m bench $(ARGS)

docs: dev
	$(BIN)/python -m tests.docs.references

ollama: venv
	@PYTHONPATH=. $(BIN)/python .ci/install_ollama.py $(SIZE)

# uv resolves for every platform at once. It has an environment of its own, since a stale lock can block .venv.
lock: .cache/uv/bin/uv
	$< pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--all-extras pyproject.toml .ci/build-requirements.txt .ci/lock-limits.txt --output-file constraints.txt $(ARGS)

wheels: .cache/uv/bin/uv
	.cache/uv/bin/python .ci/check_wheels.py $<

.cache/uv/bin/uv:
	$(or $(PYTHON),python3) -m venv .cache/uv
	.cache/uv/bin/pip install --quiet uv

venv:
	@sh .ci/setup-venv run

dev:
	@sh .ci/setup-venv dev
