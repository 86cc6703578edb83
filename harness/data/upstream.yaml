# What `cann-matrix upstream` compares the catalog with. `title` starts the `source` of a proposed row.
# A table of pairs has the name of its target, and `columns` has a pattern for the heading of each column.
# If upstream moves a table or renames a column, the command exits with 4. Then change the URL or the pattern.
pairs:
  torch-npu:
    title: Ascend/pytorch COMPATIBILITY.en.md
    url: https://raw.githubusercontent.com/Ascend/pytorch/HEAD/COMPATIBILITY.en.md
    columns:
      plugin: torch.?npu (installation )?package version
      framework: pytorch version
      cann: cann version
    pythons: {framework: pytorch version, python: python version}
  vllm-ascend:
    title: vllm-project/vllm-ascend docs/source/community/versioning_policy.md
    url: https://raw.githubusercontent.com/vllm-project/vllm-ascend/HEAD/docs/source/community/versioning_policy.md
    columns:
      plugin: vllm ascend
      vllm: vllm
      framework/torch-npu: pytorch ?/ ?torch.?npu
      triton-ascend: triton ascend
      cann: (stable )?cann
      python: python

images:
  cann-images:
    title: Ascend/cann-container-image cann_publish_version.json
    url: https://raw.githubusercontent.com/Ascend/cann-container-image/HEAD/cann_publish_version.json
    repository: quay.io/ascend/cann
  manylinux-images:
    title: Ascend/cann-container-image manylinux_publish_version.json
    url: https://raw.githubusercontent.com/Ascend/cann-container-image/HEAD/manylinux_publish_version.json
    repository: quay.io/ascend/manylinux
    on_request: true

# The targets whose releases are on the public package index. Paddle's plugin is not there.
index: [torch-npu, vllm-ascend, mindspore]
