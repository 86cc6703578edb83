# What to build and probe. `cann-matrix plan` lists the cells, and `cann-matrix run` tries them.
# yaml-language-server: $schema=matrix.schema.json
matrix:
  # The reference device runs on any machine. It is never evidence about Ascend hardware.
  - target: reference
    arch: [x86, arm]
    paddle: [3.2.2, 3.3.1]
    profile: [train, infer]

  # Your own plugin: uncomment this block and its target.
  # - target: my-plugin
  #   paddle: 3.3.1

# targets:
#   my-plugin:
#     framework: paddle
#     source: ./plugin
#     cmake:
#       - set: {CMAKE_BUILD_TYPE: Release}
#       - when: {arch: arm}
#         set: {WITH_ARM: ON}
