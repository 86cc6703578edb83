# The built-in targets, in the same schema as a user's.
targets:
  reference:
    description: a Paddle plugin backed by host memory. It tests the pipeline, not Ascend hardware
    framework: paddle
    device: reference
    source: bundled:reference
    offline: true
    axes:
      paddle: 3.3.1
      profile: [train, infer]
      fault:
        values: [none, wrong-add, crash-relu, hang-exp]
        default: none
        quiet: true
    ignores: [cann, chip, os, python, torch, plugin]
    cmake:
      CMAKE_BUILD_TYPE: Release
      REFERENCE_PROFILE: ${{ profile }}
      REFERENCE_FAULT: ${{ fault }}
    env:
      FLAGS_use_stride_kernel: 0  # As in Paddle's NPU images: the plugin has no strided kernels.
    probes:
      verify: {timeout: 120s}
      ops: {timeout: 10s}
