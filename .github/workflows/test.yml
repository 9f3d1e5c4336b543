name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  suite:
    name: Linters, wheels and the default suite
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test PYTHON=python
      - run: make lint-systems wheels PYTHON=python

  windows:
    name: The default suite on Windows
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install -c constraints.txt -e ".[dev]"
      - run: python -m pytest -n auto -m "not slow"

  installed:
    name: Installed on ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, macos-15-intel, windows-latest]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install from wheels alone
        run: |
          python -m pip wheel --no-deps --wheel-dir dist .
          wheels=(dist/*.whl)
          python -m pip install --only-binary :all: -c constraints.txt "${wheels[0]}[dev]"
      # Without the checkout's copy, nothing but the wheel can be imported.
      - run: rm -r sidecar
      - name: The main job, paths and shells
        run: >-
          python -m pytest tests/system/test_main_job.py tests/system/test_windows.py
          tests/system/test_paths.py tests/editors/test_shells.py
      - name: The recursive watch
        run: python -m pytest tests/brains/test_following.py -k "recursive or converge"
