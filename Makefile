PYTHON ?= python3
BIN := .venv/bin
# The tests run side by side, so each keeps to one thread. Without bytecode, each process that a
# test starts would compile the package again. tests/conftest.py sets the order of the files.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

.PHONY: demo test quick data lint tools bench-tools

demo: .venv/.product
	$(BIN)/rotorwatch demo

test: lint tools
	$(PYTEST) --durations 10

quick: lint
	$(PYTEST) --quick

data: .venv/.product
	$(BIN)/python -m tools.data

lint: .venv/.dev .cache/stubs/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file firmware/mypy.ini
	$(BIN)/lint-imports --no-logo

# The real parts that the tests run against. Each step does nothing once it is done.
tools: .venv/.dev
	bash tools/apt_install.sh chromium dbus-daemon fonts-dejavu-core
	$(BIN)/python -m tools.unix_port
	$(BIN)/python -m tools.emulator

bench-tools: tools
	$(BIN)/pip install --quiet --editable '.[bench]'

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.product

.cache/stubs/.installed: firmware/stubs/requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --no-deps --target .cache/stubs --requirement $<
	touch $@
