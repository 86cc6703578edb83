# The tools of the lint session in noxfile.py, at their locked versions. See CONTRIBUTING.md.
# Each checks the whole project, as it does in CI.
fail_fast: true
repos:
  - repo: local
    hooks:
      - id: setup
        name: .venv is up to date
        entry: scripts/setup dev
        <<: &whole-project
          language: system
          pass_filenames: false
          always_run: true
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check
        <<: *whole-project
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --check
        <<: *whole-project
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        <<: *whole-project
      - id: lint-imports
        name: import-linter
        entry: .venv/bin/lint-imports --no-cache
        <<: *whole-project
      - id: render
        name: images/ is up to date
        entry: .venv/bin/cann-matrix render --check
        <<: *whole-project
