name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # The tests install the earlier releases.
      - uses: mamba-org/setup-micromamba@v2 # For actionlint.
      - run: bash .ci/run
      - run: ./noxw -s slow
