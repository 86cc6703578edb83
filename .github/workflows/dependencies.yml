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
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
        with:
          python-version: ${{ matrix.python }}
      - name: Install micromamba, for actionlint
        uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      - run: ./noxw -s "unlocked($VERSIONS)"
        env:
          VERSIONS: ${{ matrix.versions }}
