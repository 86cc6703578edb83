# What to build and test. `cann-matrix plan` lists the cells, and `cann-matrix run` tries them.
# For the vendors' own plugins instead, run `cann-matrix init` in an empty folder.
# yaml-language-server: $$schema=matrix.schema.json
matrix:
  target: $name
  cann: [8.5.0, 9.0.0]
  arch: [x86, arm]
  chip: [910b, 310p]

targets:
  $name:
$extends    source: $source
    build: $build
    # cmake: {SOC_VERSION: "$${{ soc_version }}"}
    # test: {command: pytest tests, requires: pytest}
