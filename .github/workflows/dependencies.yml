# Tests the range of dependencies that pyproject.toml allows. Every other job uses the locks.
name: dependencies

on:
  schedule:
    - cron: "41 3 * * 1"
  workflow_dispatch:
  pull_request:
    paths: [pyproject.toml]

permissions:
  contents: read

jobs:
  unlocked:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {versions: oldest, python: "3.10"}
          - {versions: newest, python: "3.x"}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2 # For actionlint.
      - run: ./noxw -s "unlocked($VERSIONS)"
        env:
          VERSIONS: ${{ matrix.versions }}
