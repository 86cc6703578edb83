# Never add a pull_request trigger here: shards may run on self-hosted machines.
name: nightly

on:
  schedule:
    - cron: "23 18 * * *"
  workflow_dispatch:

permissions: {}

concurrency: nightly

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/setup
      - id: plan
        run: |
          matrix="$(.venv/bin/cann-matrix plan --github)"
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  shard:
    needs: plan
    name: ${{ matrix.shard }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: ${{ matrix.minutes }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/setup
      - name: Run the shard
        env:
          SHARD: ${{ matrix.shard }}
        # A failed cell (1) is for the gate to judge, and a shard may hold no cell that can run (3).
        run: .venv/bin/cann-matrix run --shard "$SHARD" --retries 1 || [[ $? == [13] ]]
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: |
            reports/results.json
            reports/cells
            !reports/cells/*/wheels
          retention-days: 7

  publish:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write # For the history branch.
    outputs:
      page: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v5
      - run: scripts/setup
      - uses: actions/download-artifact@v5
        continue-on-error: true
        with:
          pattern: shard-*
          path: shards
      - name: Fetch the history
        run: scripts/history fetch history
        continue-on-error: true
      - name: Merge and report
        run: |
          shopt -s globstar nullglob
          .venv/bin/cann-matrix merge --expect --history history shards/**/results.json
          .venv/bin/cann-matrix report --history history --site site --summary "$GITHUB_STEP_SUMMARY"
      - id: page
        uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - name: Save the history
        run: scripts/history push history
      - name: Gate on regressions
        if: ${{ !cancelled() && steps.page.outcome == 'success' }}
        run: .venv/bin/cann-matrix report --history history --gate

  deploy:
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.page == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
