# A matrix file of format 1 that uses every key. None of its cells needs a container or a network.
format: 1
x-shared: &shared {arch: x86, cann: 8.5.0, chip: 910b, paddle: 3.3.1}
matrix:
  - {<<: *shared, target: ready, size: [a, b, c], exclude: {size: c}, include: {size: a, python: "3.11"}}
  - {<<: *shared, target: ready, chip: 310, size: a}
  - {<<: *shared, target: broken}
  - {target: source, arch: arm, cann: 9.2.0, chip: 910b, torch: 2.9.0, mindspore: any, size: a}
probes:
  verify: {timeout: 2m, min_kernels: 2}
  ops: {timeout: 9s, quick: yes, only: add, skip: exp, dtypes: float32, gradients: no,
        tolerances: {float32: 0.01}, min_native: 5}
  workload: {timeout: 9s, models: cnn, script: checks/own.py, steps: 3, tolerance: 0.1,
             min_speedup: 0.1, max_fallbacks: 3}
  multi-card: {timeout: 9s, cards: 2, max_start: 5s}
  lifecycle: {timeout: 9s, max_import: 9s, max_exit_per_card: 1s, nodes: /dev/x}
  overhead: {timeout: 9s, max_to_ratio: 50, max_memory_queries: 1}
  profiler: {enabled: no, timeout: 9s, checks: trace}
  api: {timeout: 9s, baseline: checks/api.json, modules: paddle}
  custom: {own: {script: checks/own.py, timeout: 9s}, suite: {pytest: checks}}
known_failures: {when: {target: broken}, reason: it is no zip file}
settings:
  timeout: {image: 1h, download: 1h, build: 1h, probes: 1h}
  memory: 4g
  keep_runs: 5
  network: bridge
  debian_mirror: http://mirror.example/debian
  templates: templates
  catalog: catalog.yaml
  cann: {from: auto, installers: installers, accept_licence: no, min_free: 1g}
  cards: {runtime: ascend, privileged: no}
  github: {shards: 2, runners: {when: {chip: 910b}, labels: [self-hosted, npu], shards: 1}}
targets:
  ready:
    description: a wheel that is there
    framework: paddle
    wheel: [{use: ready-1.0-py3-none-any.whl}]
    device: npu
    imports: ready
    axes: {size: {values: [a, b, c], default: a, quiet: no}}
    ignores: torch
    env: {SIZE: "${{ size }}"}
    unsupported: {when: {chip: 310}, reason: it needs a 910b, source: its manual}
  broken: {extends: ready, wheel: broken-1.0-py3-none-any.whl}
  source:
    framework: torch
    catalog: mine
    source: {path: src}
    build: {tool: cmake}
    offline: yes
    image: [{when: {arch: arm}, use: "example/cann:${{ cann }}"}]
    indexes: https://index.example/simple
    cmake: [{set: {SOC: "${{ soc_version }}", "B:BOOL": ON}}, {when: {arch: arm}, set: {ARM: ON}}]
    make: V=1
    env: {NOTE: "${{ mindspore }} ${{ framework_version }}"}
    apt: [libnuma1, {install: libnuma-dev, for: build}]
    pip: ["numpy<2", {remove: expecttest}, {install: ninja, for: build}]
    timeout: 5m
    memory: 2g
