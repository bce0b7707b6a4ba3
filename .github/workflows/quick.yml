# The steps of `make quick`, spelt out, since Windows has no make.
name: quick

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      OMP_NUM_THREADS: "1"
      OPENBLAS_NUM_THREADS: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install --editable '.[dev]'
      - run: pip install --no-deps --target .cache/stubs --requirement firmware/stubs/requirements.txt
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: mypy --config-file firmware/mypy.ini
      - run: lint-imports --no-logo
      - run: pytest -q -n auto --dist loadfile --no-loadscope-reorder --quick
