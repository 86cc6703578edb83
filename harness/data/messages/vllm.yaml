# What is said of vLLM on the recording runtime.
vllm.no_wheels:
  en: "vLLM needs the wheels of both torch-npu and vllm-ascend, and the cell lacks one of them"
  zh: "vLLM 需要 torch-npu 和 vllm-ascend 两个 wheel 包，而该组合缺少其中之一"
vllm.too_old:
  en: "vllm-ascend {version} is too old: vLLM runs with no card from {oldest} on, and the releases just before that need CANN's graph compiler to start"
  zh: "vllm-ascend {version} 太旧：从 {oldest} 起才能在无卡环境下运行 vLLM，紧邻其前的版本启动时需要 CANN 的图编译器"
vllm.version_guessed:
  en: "vLLM's version was guessed, since the catalog lacks this release; add vllm==VERSION to the target's `pip`"
  zh: "版本配套表中没有此版本，因此 vLLM 的版本是推测的；请在目标的 `pip` 中添加 vllm==VERSION"
trace.other_python:
  en: "the trace used {wheel}, since no CPU build of {framework} was found for Python {python}"
  zh: "由于没有找到适用于 Python {python} 的 CPU 版 {framework}，跟踪使用的是 {wheel}"
trace.left_to_nightly:
  en: "it is left to the nightly job; to make it now, run cann-matrix run --select id={cell}"
  zh: "该追踪留给每日构建；如需立即追踪，请运行 cann-matrix run --select id={cell}"
probe.vllm.left-out: "记录运行时的环境中没有安装模块 {name}"
probe.vllm.version: "其他安装方式可能会得到另一个版本的 {name}"
probe.vllm.stand-in: "该错误涉及 CANN、Triton 或模型文件的替身"
probe.vllm.other-build: "该 wheel 包中的算子是为另一种芯片构建的"
probe.vllm.values: "vLLM 此前从设备读取过数值，而这些数值都没有经过计算"
probe.vllm.other-ranks: "流水线并行和数据并行服务会给每个 rank 分配不同的工作，而这里只能运行一个 rank"
probe.vllm.unfinished: "请求没有完成"
probe.vllm.started: "vLLM {version} 以 {dtype} 启动了一个微型模型"
probe.vllm.generated: "两个请求都运行到了结束；没有实际计算任何 token"
probe.vllm.graphs: "vLLM 还编译并捕获了计算图，并完成了这些请求"
probe.vllm.triton: "Triton 内核只会被记录，不会被编译"
probe.vllm.not-imported: "无法导入 vLLM：{error}"
probe.vllm.stopped: "vLLM 因以下错误而停止：{error}"
probe.vllm.no-result: "vLLM 的进程没有留下结果"
vllm.figure:
  en: "{dispatched}/{total} dispatched. These are the operators that vLLM ran for one tiny dense model in eager mode, and other models run others. Triton kernels are only recorded and never compiled, so they are undecided."
  zh: "{dispatched}/{total} 已下发。这些是 vLLM 以 eager 模式运行一个微型稠密模型时用到的算子，其他模型会用到别的算子。Triton 内核只会被记录而不会被编译，因此无法判定。"
