# Every `reason`, `note` and `install_note` of data/catalog/.
# tests/project/test_translations.py checks that the English here is the same as there.
catalog.torch-cpu-index:
  en: from PyTorch's CPU index
  zh: 来自 PyTorch 的 CPU 索引
catalog.mindspore-index:
  en: the public package index has no wheel of this release; it comes from MindSpore's own index
  zh: 公共软件包索引上没有该版本的 wheel 包；需从 MindSpore 自己的索引获取
catalog.paddle-built-in-910-only:
  en: Paddle's maintainers say that its built-in NPU code supports only the first-generation 910
  zh: Paddle 的维护者表示，其内置的 NPU 代码只支持第一代 910
catalog.paddle-310:
  en: users report that the plugin fails on the 310P, and its maintainers never validated it on the 310 or 310P
  zh: 有用户反馈该插件在 310P 上无法运行，其维护者也从未在 310 或 310P 上验证过
  earlier: ["Paddle's maintainers say that the plugin was never validated on the 310 or 310P"]
catalog.paddle-3-a2-only:
  en: the 3.x plugin supports the A2 (910b) only; the first-generation 910 needs 2.6
  zh: 3.x 插件只支持 A2（910b）；第一代 910 需要使用 2.6
catalog.paddle-2-910-only:
  en: the 2.6 plugin supports the first-generation 910 only; the A2 needs 3.x
  zh: 2.6 插件只支持第一代 910；A2 需要使用 3.x
catalog.torch-npu-310:
  en: 'torch_npu has no entry for the plain 310, and stops with "Unsupported soc version: Ascend310", though
    upstream''s table lists the 310 series as supported'
  zh: 'torch_npu 没有适配不带后缀的 310，会报 "Unsupported soc version: Ascend310" 并退出，尽管上游的表格把 310 系列列为支持'
catalog.vllm-310p-experimental:
  en: upstream calls the 310p experimental in this release, and names 0.10.0rc1 as stable on it
  zh: 上游称该版本对 310p 的支持是实验性的，并指出 0.10.0rc1 是该芯片上的稳定版本
catalog.vllm-950dt:
  en: the image is built for the 950DT
  zh: 该镜像是为 950DT 构建的
catalog.vllm-chips:
  en: upstream supports only the A2, the A3, the 310P and the 950
  zh: 上游只支持 A2、A3、310P 和 950
catalog.vllm-first-310p:
  en: the first release that supports the 310P is 0.9.2rc1
  zh: 首个支持 310P 的版本是 0.9.2rc1
