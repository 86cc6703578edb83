# The summaries and fixes of data/signatures/, and the sentences of diagnose/ranking.py.
# tests/project/test_translations.py checks that the English here is the same as there.
cause.driver-not-mounted:
  en: The driver's libraries or device nodes are not visible here.
  zh: 此处看不到驱动的库或设备节点。
cause.driver-not-mounted.fix-1:
  en: Start the container with the cards' /dev nodes and /usr/local/Ascend/driver, as `cann-matrix advise` prints,
    and put driver/lib64/driver and driver/lib64/common on LD_LIBRARY_PATH. To build with no driver, append
    the toolkit's devlib folder to it.
  zh: 按 `cann-matrix advise` 给出的命令启动容器，挂载各卡的 /dev 节点和 /usr/local/Ascend/driver，并把 driver/lib64/driver 和 driver/lib64/common
    加入 LD_LIBRARY_PATH。如需在没有驱动的环境中构建，请再把 toolkit 的 devlib 目录追加到该变量末尾。
cause.driver-not-mounted.fix-2:
  en: Docker has no runtime named ascend. Install Ascend Docker Runtime and restart Docker, or pass the devices
    and the driver in as `cann-matrix advise` prints.
  zh: Docker 中没有名为 ascend 的运行时。请安装 Ascend Docker Runtime 并重启 Docker，或按 `cann-matrix advise` 给出的命令传入设备和驱动。
cause.permission-denied:
  en: The process's user may not open the device nodes, or is unknown to the container.
  zh: 运行进程的用户无权打开设备节点，或容器中没有该用户。
cause.permission-denied.fix-1:
  en: Compare `id` with `ls -l /dev/davinci*`. Run as a user in the group that owns those nodes, usually HwHiAiUser,
    and log in again after you join it. In a container, that user also needs a line in /etc/passwd, and the
    driver's files and device nodes must be passed in.
  zh: 对比 `id` 和 `ls -l /dev/davinci*` 的输出。请使用这些节点所属用户组（通常是 HwHiAiUser）中的用户运行，加入该组后需重新登录。在容器中，/etc/passwd 里还必须有该用户，并且要传入驱动文件和设备节点。
cause.permission-denied.fix-2:
  en: This user may not read that part of the installation. Run as its owner, or install it again with --install-for-all.
  zh: 当前用户无权读取安装目录中的这部分内容。请以其属主身份运行，或加上 --install-for-all 重新安装。
cause.device-busy:
  en: Another container or process holds the card, or most of its memory.
  zh: 另一个容器或进程占用了这张卡，或占用了它的大部分内存。
cause.device-busy.fix-1:
  en: Find the holder with `npu-smi info` on the host and stop it, or use a free card. A card goes to one container
    at a time, and --privileged exposes cards that others use. To share a card inside one container, lower --gpu-memory-utilization
    for each server.
  zh: 在宿主机上用 `npu-smi info` 找到占用者并将其停止，或改用空闲的卡。一张卡同一时间只能分配给一个容器，而 --privileged 会暴露其他人正在使用的卡。如需在同一个容器内共用一张卡，请调低每个服务的
    --gpu-memory-utilization。
cause.device-busy.fix-2:
  en: Find the holder with `npu-smi info` on the host and stop it, or use a free card. A card goes to one container
    at a time, and --privileged exposes cards that others use.
  zh: 在宿主机上用 `npu-smi info` 找到占用者并将其停止，或改用空闲的卡。一张卡同一时间只能分配给一个容器，而 --privileged 会暴露其他人正在使用的卡。
cause.device-not-visible:
  en: The device number asked for is not among those that the process can see.
  zh: 请求的设备编号不在该进程可见的设备之中。
cause.device-not-visible.fix-1:
  en: Devices are numbered from 0 as this process sees them, not as `npu-smi` does on the host. Keep ASCEND_RT_VISIBLE_DEVICES
    within that range and in ascending order, and count FLAGS_selected_npus and npu:N from 0 within it.
  zh: 设备按本进程可见的顺序从 0 开始编号，与宿主机上 `npu-smi` 的编号不同。ASCEND_RT_VISIBLE_DEVICES 必须在该范围内并按升序排列，FLAGS_selected_npus
    和 npu:N 也要在其中从 0 开始计数。
cause.device-not-visible.fix-2:
  en: Devices are numbered from 0 as this process sees them, not as `npu-smi` does on the host. Keep ASCEND_RT_VISIBLE_DEVICES
    within that range and in ascending order. It must list enough devices for --tensor-parallel-size times the
    pipeline and local data parallel sizes.
  zh: 设备按本进程可见的顺序从 0 开始编号，与宿主机上 `npu-smi` 的编号不同。ASCEND_RT_VISIBLE_DEVICES 必须在该范围内并按升序排列。其中的设备数不得少于 --tensor-parallel-size、流水线并行数与本机数据并行数的乘积。
cause.device-not-visible.fix-3:
  en: Devices are numbered from 0 as this process sees them, not as `npu-smi` does on the host. Keep ASCEND_RT_VISIBLE_DEVICES
    within that range and in ascending order, and start no more ranks than it lists.
  zh: 设备按本进程可见的顺序从 0 开始编号，与宿主机上 `npu-smi` 的编号不同。ASCEND_RT_VISIBLE_DEVICES 必须在该范围内并按升序排列，启动的 rank 数不得超过其中的设备数。
cause.device-not-visible.fix-4:
  en: The process sees no device at all. Check that `npu-smi info` lists cards in the same container, and that
    ASCEND_RT_VISIBLE_DEVICES counts those cards from 0. With Ray, check that each node reports its NPU resource.
  zh: 该进程看不到任何设备。请确认在同一个容器中 `npu-smi info` 能列出卡，并且 ASCEND_RT_VISIBLE_DEVICES 对这些卡从 0 开始计数。如果使用 Ray，请确认每个节点都上报了
    NPU 资源。
cause.device-not-visible.fix-5:
  en: The program asks `npu-smi` about a card that is not here. Unlike the frameworks, `npu-smi` keeps the host's
    numbers. Pass that card in, or make the program use a number from `npu-smi info -l`.
  zh: 程序向 `npu-smi` 查询了一张此处不存在的卡。与框架不同，`npu-smi` 沿用宿主机上的编号。请把这张卡传入容器，或让程序使用 `npu-smi info -l` 列出的编号。
cause.fork-after-init:
  en: A process used the NPU and then forked a worker, which cannot use it.
  zh: 进程在使用 NPU 之后 fork 了工作进程，该工作进程无法使用 NPU。
cause.fork-after-init.fix-1:
  en: Run export VLLM_WORKER_MULTIPROC_METHOD=spawn, and put the script's own code under if __name__ == "__main__".
    Or do not call torch.npu before the engine starts.
  zh: 执行 export VLLM_WORKER_MULTIPROC_METHOD=spawn，并把脚本自身的代码放到 if __name__ == "__main__" 之下。或者不要在引擎启动前调用 torch.npu。
cause.fork-after-init.fix-2:
  en: Start workers with multiprocessing's "spawn" method, or do not use the NPU before they start. Keep the
    workers of a data loader on the CPU.
  zh: 用 multiprocessing 的 "spawn" 方式启动工作进程，或在它们启动前不要使用 NPU。数据加载器的工作进程应只使用 CPU。
cause.cuda-call-on-npu:
  en: The code takes a CUDA path on a host that has NPUs.
  zh: 代码在配有 NPU 的主机上走了 CUDA 分支。
cause.cuda-call-on-npu.fix-1:
  en: Select the device with paddle.set_device("npu") or the program's --device npu, and turn use_gpu off.
  zh: 用 paddle.set_device("npu") 或程序的 --device npu 选择设备，并关闭 use_gpu。
cause.cuda-call-on-npu.fix-2:
  en: Set device_target to "Ascend".
  zh: 将 device_target 设为 "Ascend"。
cause.cuda-call-on-npu.fix-3:
  en: The last frames show the call. If it is in vLLM, check that vllm-ascend is active and that vLLM was built
    with VLLM_TARGET_DEVICE=empty, and turn off the feature that needs CUDA. In other code, replace torch.cuda
    with torch.npu.
  zh: 调用栈的最后几帧指出了该调用。如果它在 vLLM 中，请确认 vllm-ascend 已生效、vLLM 是用 VLLM_TARGET_DEVICE=empty 构建的，并关闭依赖 CUDA 的功能。如果在其他代码中，请把
    torch.cuda 替换为 torch.npu。
cause.cuda-call-on-npu.fix-4:
  en: The last frames show the call. Name the device as "npu:N", and replace torch.cuda with torch.npu and nccl
    with hccl, or import transfer_to_npu from torch_npu.contrib first. Under an old torch a bare device number
    means CUDA, so also try torch and torch-npu 2.5.1 or later.
  zh: 调用栈的最后几帧指出了该调用。请把设备写成 "npu:N"，把 torch.cuda 替换为 torch.npu、nccl 替换为 hccl，或先从 torch_npu.contrib 导入 transfer_to_npu。在旧版
    torch 中，单独的设备编号表示 CUDA，因此也可以尝试 2.5.1 或更高版本的 torch 和 torch-npu。
cause.cpu-fallback:
  en: An operator has no NPU kernel and runs on the CPU. The run goes on, more slowly.
  zh: 某个算子没有 NPU kernel，回退到 CPU 运行。程序会继续运行，但速度较慢。
cause.cpu-fallback.fix-1:
  en: Replace the operator only if it costs measurable time; the `workload` probe ranks them.
  zh: 仅当该算子的耗时明显时才需要替换；`workload` 探针会给出这些算子的排序。
cause.benign-warning:
  en: The message looks alarming, but the log shows no failure.
  zh: 这条消息看起来很严重，但日志中没有出现失败。
cause.benign-warning.fix-1:
  en: This message needs no fix. If the run did fail, diagnose the whole log, up to its last line.
  zh: 这条消息无需处理。如果运行确实失败了，请诊断完整的日志，直到最后一行。
cause.container-cannot-start-threads:
  en: A process cannot start a thread. In a container on Docker before 20.10.10, the engine forbids it.
  zh: 进程无法创建线程。在低于 20.10.10 的 Docker 的容器中，引擎会禁止该操作。
cause.container-cannot-start-threads.fix-1:
  en: Check `docker version`. Upgrade an engine before 20.10.10, or give its daemon a current seccomp profile.
    On a newer engine, raise the limit on processes (`ulimit -u`, `--pids-limit`).
  zh: 查看 `docker version`。如果引擎低于 20.10.10，请升级，或为其守护进程配置新版 seccomp 配置文件。如果引擎较新，请调高进程数上限（`ulimit -u`、`--pids-limit`）。
cause.cann-env-not-sourced:
  en: CANN's or NNAL's libraries are not on the loader's path, or that package is not installed.
  zh: CANN 或 NNAL 的库不在动态加载器的搜索路径中，或者该软件包未安装。
cause.cann-env-not-sourced.fix-1:
  en: '{value} belongs to NNAL, which is a separate package. Install NNAL at CANN''s version. In the shell that
    starts the program, source /usr/local/Ascend/ascend-toolkit/set_env.sh and then /usr/local/Ascend/nnal/atb/set_env.sh.'
  zh: '{value} 属于 NNAL，它是单独的软件包。请安装与 CANN 同版本的 NNAL。在启动程序的 shell 中，先 source /usr/local/Ascend/ascend-toolkit/set_env.sh，再
    source /usr/local/Ascend/nnal/atb/set_env.sh。'
cause.cann-env-not-sourced.fix-2:
  en: In the shell that starts the program, source /usr/local/Ascend/ascend-toolkit/set_env.sh, and for ATB
    also /usr/local/Ascend/nnal/atb/set_env.sh. If a script is missing, install that package.
  zh: 在启动程序的 shell 中 source /usr/local/Ascend/ascend-toolkit/set_env.sh；使用 ATB 时还需 source /usr/local/Ascend/nnal/atb/set_env.sh。如果脚本不存在，请安装对应的软件包。
cause.wrong-architecture:
  en: An image, wheel or program is for x86_64 on an aarch64 host, or the reverse.
  zh: 在 aarch64 主机上使用了 x86_64 的镜像、wheel 包或程序，或者相反。
cause.wrong-architecture.fix-1:
  en: Get the one for this host's `uname -m`; pull images with --platform, also on a machine that only carries
    them here.
  zh: 请获取与本机 `uname -m` 一致的版本；拉取镜像时加上 --platform，即使那台机器只用于中转镜像也是如此。
cause.wrong-architecture.fix-2:
  en: On that index, this version has no wheel for this host's `uname -m`. Choose a version or an index that
    has one. A local version such as +cpu often exists only for x86_64.
  zh: 该索引上的这个版本没有与本机 `uname -m` 一致的 wheel 包。请换用有对应 wheel 包的版本或索引。+cpu 之类的本地版本通常只提供 x86_64。
cause.no-wheel-for-python:
  en: The index has no wheel for this Python version.
  zh: 索引上没有适用于该 Python 版本的 wheel 包。
cause.no-wheel-for-python.fix-1:
  en: Switch to a Python for which it has one (`cann-matrix advise` lists them), and check the index URL.
  zh: 换用有对应 wheel 包的 Python 版本（`cann-matrix advise` 会列出），并检查索引 URL。
cause.glibc-too-old:
  en: The system's glibc or libstdc++ is older than the binary needs.
  zh: 系统的 glibc 或 libstdc++ 低于该二进制文件所需的版本。
cause.glibc-too-old.fix-1:
  en: 'Use a libstdc++ that has {value}: a newer base image, or in conda the package libstdcxx-ng. You can also
    build from source here. `cann-matrix inspect` shows what a wheel needs.'
  zh: 使用包含 {value} 的 libstdc++：换用较新的基础镜像，或在 conda 中安装 libstdcxx-ng。也可以在本机从源码构建。`cann-matrix inspect` 可显示 wheel
    包的依赖要求。
cause.glibc-too-old.fix-2:
  en: Use a newer base image, or build from source here. `cann-matrix inspect` shows what a wheel needs.
  zh: 换用较新的基础镜像，或在本机从源码构建。`cann-matrix inspect` 可显示 wheel 包的依赖要求。
cause.static-tls:
  en: A library, most often libgomp on aarch64, was loaded too late to get static thread-local storage.
  zh: 某个库（最常见的是 aarch64 上的 libgomp）加载得太晚，无法分配静态线程局部存储。
cause.static-tls.fix-1:
  en: 'Before you start Python, run: export LD_PRELOAD={value}:$LD_PRELOAD'
  zh: 启动 Python 之前执行：export LD_PRELOAD={value}:$LD_PRELOAD
cause.static-tls.fix-2:
  en: Put the library that the error names in LD_PRELOAD before starting Python.
  zh: 启动 Python 之前，把报错中提到的库加入 LD_PRELOAD。
cause.missing-python-dependency:
  en: A Python package that CANN's operator compiler imports is not installed.
  zh: CANN 的算子编译器需要导入的某个 Python 包未安装。
cause.missing-python-dependency.fix-1:
  en: 'The Python that runs CANN lacks the module {value}. Install its package there, and the others that CANN
    needs: pip install attrs cython decorator sympy cffi pyyaml pathlib2 psutil protobuf scipy requests absl-py.'
  zh: 运行 CANN 的 Python 缺少模块 {value}。请在其中安装对应的软件包，以及 CANN 需要的其他软件包：pip install attrs cython decorator sympy cffi
    pyyaml pathlib2 psutil protobuf scipy requests absl-py。
cause.missing-python-dependency.fix-2:
  en: 'In the Python that runs CANN: pip install attrs cython decorator sympy cffi pyyaml pathlib2 psutil protobuf
    scipy requests absl-py. If that is not it, look in ~/ascend/log/debug/plog.'
  zh: 在运行 CANN 的 Python 中执行：pip install attrs cython decorator sympy cffi pyyaml pathlib2 psutil protobuf scipy
    requests absl-py。如果仍未解决，请查看 ~/ascend/log/debug/plog。
cause.numpy2:
  en: NumPy 2 is installed under a CANN release or wheel that needs NumPy 1.
  zh: 已安装 NumPy 2，但该 CANN 版本或 wheel 包需要 NumPy 1。
cause.numpy2.fix-1:
  en: After every other package, run pip install "numpy<2".
  zh: 装完其他所有软件包后，执行 pip install "numpy<2"。
cause.source-dir-shadows-package:
  en: A source folder in the working directory is imported in place of the installed package.
  zh: 导入的是工作目录中的源码目录，而不是已安装的软件包。
cause.source-dir-shadows-package.fix-1:
  en: Start the program in a directory that holds no folder or file named {value}, and check the script's own
    folder and PYTHONPATH too. python -c "import {value}; print({value}.__path__)" shows which copy is imported.
  zh: 在不含名为 {value} 的目录或文件的位置启动程序，并检查脚本所在目录和 PYTHONPATH。python -c "import {value}; print({value}.__path__)"
    可显示实际导入的是哪一份。
cause.source-dir-shadows-package.fix-2:
  en: Start the program in a directory that holds no folder named like the package, and check PYTHONPATH.
  zh: 在不含与该软件包同名目录的位置启动程序，并检查 PYTHONPATH。
cause.compiler-oom:
  en: The compiler was killed because the build host ran out of memory.
  zh: 构建主机内存不足，编译器进程被终止。
cause.compiler-oom.fix-1:
  en: Set MAX_JOBS lower, allowing 2 to 4 GB for each job, or give the container more memory.
  zh: 调低 MAX_JOBS，为每个任务预留 2 到 4 GB 内存，或给容器分配更多内存。
cause.compiler-oom.fix-2:
  en: Build with fewer jobs, allowing 2 to 4 GB for each, or give the container more memory.
  zh: 减少并行构建任务数，为每个任务预留 2 到 4 GB 内存，或给容器分配更多内存。
cause.model-too-new:
  en: The installed transformers or serving release is older than the model's architecture.
  zh: 已安装的 transformers 或推理服务版本早于该模型的架构。
cause.model-too-new.fix-1:
  en: Move to a MindIE release whose list of models has this one.
  zh: 换用模型列表中包含该模型的 MindIE 版本。
cause.model-too-new.fix-2:
  en: Move to an SGLang release or image that lists this model for Ascend, with the transformers that it names.
  zh: 换用在昇腾上支持该模型的 SGLang 版本或镜像，并使用其指定的 transformers。
cause.model-too-new.fix-3:
  en: Move to a vllm-ascend release or image that lists this model, with the vLLM that is paired with it. A
    newer transformers alone helps only if this vLLM already knows the model.
  zh: 换用支持该模型的 vllm-ascend 版本或镜像，并使用与之配套的 vLLM。只有当前 vLLM 已支持该模型时，单独升级 transformers 才有效。
cause.model-too-new.fix-4:
  en: Move to a release or image that lists this model. The model's config.json names the transformers that
    wrote it, in transformers_version.
  zh: 换用支持该模型的版本或镜像。模型 config.json 中的 transformers_version 记录了生成它的 transformers 版本。
cause.quantization-unsupported:
  en: This release cannot load the checkpoint's quantization format on the NPU.
  zh: 该版本无法在 NPU 上加载此权重文件的量化格式。
cause.quantization-unsupported.fix-1:
  en: Use weights that ModelSlim quantized in a format that this MindIE lists for the model, or unquantized
    weights.
  zh: 使用 ModelSlim 量化的权重，且格式须是此 MindIE 版本对该模型支持的格式；或使用未量化的权重。
cause.quantization-unsupported.fix-2:
  en: Use weights that ModelSlim quantized, with --quantization modelslim and a release that supports their
    format, or unquantized weights.
  zh: 使用 ModelSlim 量化的权重，加上 --quantization modelslim，并选用支持该格式的版本；或使用未量化的权重。
cause.quantization-unsupported.fix-3:
  en: Use weights that ModelSlim quantized as this vllm-ascend's guide describes, with --quantization ascend,
    or unquantized weights. AWQ, GPTQ and FP8 weights load only in a release that lists their format.
  zh: 使用按此 vllm-ascend 版本的指南经 ModelSlim 量化的权重，并加上 --quantization ascend；或使用未量化的权重。AWQ、GPTQ 和 FP8 权重只能在明确支持其格式的版本中加载。
cause.quantization-unsupported.fix-4:
  en: Use unquantized weights, or weights in a format that this release lists for Ascend.
  zh: 使用未量化的权重，或该版本在昇腾上支持的格式的权重。
cause.op-unsupported-dtype:
  en: The operator exists, but rejects this data type on this chip.
  zh: 该算子存在，但在此芯片上不支持这种数据类型。
cause.op-unsupported-dtype.fix-1:
  en: The first-generation 910 and the 310P have no bfloat16, so start vLLM there with --dtype float16. On other
    chips, cast to a type in the list that the error prints.
  zh: 第一代 910 和 310P 不支持 bfloat16，在这些芯片上请用 --dtype float16 启动 vLLM。在其他芯片上，请转换为报错中列出的某种类型。
cause.op-unsupported-dtype.fix-2:
  en: Cast to a type in the list that the error prints. The first-generation 910 and the 310P have no bfloat16,
    so use float16.
  zh: 请转换为报错中列出的某种类型。第一代 910 和 310P 不支持 bfloat16，请使用 float16。
cause.op-unsupported-dtype.fix-3:
  en: The operator rejects {value}. Cast that input to a type in the list that the error prints, or run that step
    on the CPU.
  zh: 该算子不接受 {value}。请把该输入转换为错误信息所列的某种类型，或在 CPU 上执行这一步。
cause.out-of-device-memory:
  en: The workload needs more memory than the card has.
  zh: 工作负载所需的内存超过了卡的容量。
cause.out-of-device-memory.fix-1:
  en: The weights leave too little memory for the KV cache. Lower --max-model-len, raise --gpu-memory-utilization,
    or spread the model over more cards with --tensor-parallel-size.
  zh: 加载权重后，留给 KV cache 的内存太少。请调低 --max-model-len、调高 --gpu-memory-utilization，或用 --tensor-parallel-size 将模型切分到更多的卡上。
cause.out-of-device-memory.fix-2:
  en: Lower the batch size or the input size, or spread the model over more cards.
  zh: 减小 batch size 或输入尺寸，或将模型切分到更多的卡上。
cause.out-of-device-memory.fix-3:
  en: Lower the batch size or the sequence length, check max_device_memory, or spread the model over more cards.
  zh: 减小 batch size 或序列长度，检查 max_device_memory，或将模型切分到更多的卡上。
cause.out-of-device-memory.fix-4:
  en: Lower maxPrefillTokens, maxSeqLen or npuMemSize in MindIE's config.json, or spread the model over more
    cards.
  zh: 调低 MindIE 的 config.json 中的 maxPrefillTokens、maxSeqLen 或 npuMemSize，或将模型切分到更多的卡上。
cause.out-of-device-memory.fix-5:
  en: Adjust --mem-fraction-static, lower --chunked-prefill-size or --context-length, or raise --tp-size.
  zh: 调整 --mem-fraction-static，调低 --chunked-prefill-size 或 --context-length，或调高 --tp-size。
cause.out-of-device-memory.fix-6:
  en: Lower --gpu-memory-utilization to about 0.8, and lower --max-model-len or --max-num-seqs. If the weights
    do not fit, spread them over more cards with --tensor-parallel-size.
  zh: 把 --gpu-memory-utilization 调低到 0.8 左右，并调低 --max-model-len 或 --max-num-seqs。如果权重放不下，请用 --tensor-parallel-size
    将其切分到更多的卡上。
cause.out-of-device-memory.fix-7:
  en: Lower the batch size or the sequence length, or spread the model over more cards. If much more is reserved
    than allocated, set PYTORCH_NPU_ALLOC_CONF=expandable_segments:True.
  zh: 减小 batch size 或序列长度，或将模型切分到更多的卡上。如果预留的内存远多于已分配的内存，请设置 PYTORCH_NPU_ALLOC_CONF=expandable_segments:True。
cause.out-of-device-memory.fix-8:
  en: Lower the batch size, the sequence length or the share of memory that is reserved, or spread the model
    over more cards.
  zh: 减小 batch size、序列长度或预留内存的比例，或将模型切分到更多的卡上。
cause.out-of-device-memory.fix-9:
  en: In verl, training and rollout share the cards. Lower the micro batch sizes or the prompt and response lengths,
    turn on param_offload and optimizer_offload, or adjust rollout.gpu_memory_utilization.
  zh: 在 verl 中，训练和 rollout 共用同一批卡。请调低 micro batch 大小或 prompt 与 response 的长度，开启 param_offload 和 optimizer_offload，或调整
    rollout.gpu_memory_utilization。
cause.graph-capture-streams:
  en: Capturing ACL graphs used up the card's streams. The message may speak of memory or storage.
  zh: 捕获 ACL 图时耗尽了卡上的 stream。报错中提到的可能是内存或存储。
cause.graph-capture-streams.fix-1:
  en: Capture fewer batch sizes with --cuda-graph-bs, or run with --disable-cuda-graph.
  zh: 用 --cuda-graph-bs 减少捕获的 batch size 数量，或加上 --disable-cuda-graph 运行。
cause.graph-capture-streams.fix-2:
  en: 'Capture fewer sizes, as in --compilation-config ''{{"cudagraph_capture_sizes": [1, 8, 32]}}'', or run
    with --enforce-eager. On A2 and A3, HCCL_OP_EXPANSION_MODE=AIV also saves streams.'
  zh: '减少捕获的尺寸数量，例如 --compilation-config ''{{"cudagraph_capture_sizes": [1, 8, 32]}}''，或加上 --enforce-eager 运行。在
    A2 和 A3 上，设置 HCCL_OP_EXPANSION_MODE=AIV 也能节省 stream。'
cause.graph-capture-streams.fix-3:
  en: Capture graphs for fewer batch sizes (in vLLM, cudagraph_capture_sizes), or run without graphs.
  zh: 只为较少的几种 batch size 捕获图（在 vLLM 中是 cudagraph_capture_sizes），或不使用图模式运行。
cause.aicore-exception:
  en: A kernel faulted on the chip while it ran, often through an index or an address out of range.
  zh: kernel 在芯片上运行时出错，常见原因是索引或地址越界。
cause.aicore-exception.fix-1:
  en: Restart the process, which cannot recover. Run again with FLAGS_npu_blocking_run=1 to find the operator,
    and check its indices and shapes.
  zh: 进程已无法恢复，请重启。设置 FLAGS_npu_blocking_run=1 重新运行以定位算子，并检查其索引和形状。
cause.aicore-exception.fix-2:
  en: Restart the process, which cannot recover. Run again with synchronous execution to find the operator,
    and check its indices and shapes.
  zh: 进程已无法恢复，请重启。用同步执行方式重新运行以定位算子，并检查其索引和形状。
cause.aicore-exception.fix-3:
  en: Restart the server, which cannot recover. Run again with --enforce-eager and ASCEND_LAUNCH_BLOCKING=1
    to find the operator, and check its indices and shapes. If it is vllm-ascend's own, try a newer release.
  zh: 服务已无法恢复，请重启。加上 --enforce-eager 并设置 ASCEND_LAUNCH_BLOCKING=1 重新运行以定位算子，并检查其索引和形状。如果是 vllm-ascend 自带的算子，请尝试更新的版本。
cause.aicore-exception.fix-4:
  en: Restart the process, which cannot recover. Run again with ASCEND_LAUNCH_BLOCKING=1 to find the operator,
    and check its indices and shapes.
  zh: 进程已无法恢复，请重启。设置 ASCEND_LAUNCH_BLOCKING=1 重新运行以定位算子，并检查其索引和形状。
cause.aicore-exception.fix-5:
  en: Restart the process, which cannot recover. Find the operator as "fault kernel_name" in ~/ascend/log/debug/plog,
    or with ASCEND_LAUNCH_BLOCKING=1, and check its indices and shapes.
  zh: 进程已无法恢复，请重启。在 ~/ascend/log/debug/plog 中查找 "fault kernel_name"，或设置 ASCEND_LAUNCH_BLOCKING=1，以定位算子，并检查其索引和形状。
cause.hccl-timeout:
  en: The ranks connected, but later one waited too long in a collective for another.
  zh: 各 rank 已建立连接，但随后某个 rank 在集合通信中等待其他 rank 超时。
cause.hccl-timeout.fix-1:
  en: Read the logs of all ranks, and find the one that stopped or lagged first. Check that every rank makes
    the same collective calls. Raise HCCL_EXEC_TIMEOUT only if the wait is expected.
  zh: 查看所有 rank 的日志，找出最先停止或变慢的那个。确认每个 rank 发起的集合通信调用一致。仅当这种等待符合预期时，才调高 HCCL_EXEC_TIMEOUT。
cause.hccl-init:
  en: Collective communication could not start, or connect its ranks.
  zh: 集合通信无法启动，或各 rank 之间无法建立连接。
cause.hccl-init.fix-1:
  en: Check whether one rank failed first, and make sure that the last job has exited. Then check the cards'
    addresses and TLS settings with hccn_tool, and HCCL_IF_IP and HCCL_SOCKET_IFNAME on each host. If a rank
    is only late, raise HCCL_CONNECT_TIMEOUT.
  zh: 先检查是否有某个 rank 率先失败，并确认上一个任务已经退出。然后用 hccn_tool 检查各卡的地址和 TLS 设置，并检查每台主机的 HCCL_IF_IP 和 HCCL_SOCKET_IFNAME。如果某个
    rank 只是启动较慢，请调高 HCCL_CONNECT_TIMEOUT。
cause.hccl-init.fix-2:
  en: Another job uses HCCL's port. Stop it, or give each job its own cards and its own ports with HCCL_IF_BASE_PORT,
    HCCL_HOST_SOCKET_PORT_RANGE and HCCL_NPU_SOCKET_PORT_RANGE.
  zh: 另一个任务占用了 HCCL 的端口。请停止该任务，或为每个任务分配独立的卡，并用 HCCL_IF_BASE_PORT、HCCL_HOST_SOCKET_PORT_RANGE 和 HCCL_NPU_SOCKET_PORT_RANGE
    分配独立的端口。
cause.hccl-init.fix-3:
  en: Make sure that every process of the last job has exited, wait ten seconds, and start again.
  zh: 确认上一个任务的所有进程都已退出，等待十秒后重新启动。
cause.hccl-init.fix-4:
  en: The ranks could not connect over the hosts' network. On each host, set GLOO_SOCKET_IFNAME, TP_SOCKET_IFNAME
    and HCCL_SOCKET_IFNAME to the interface that reaches the other hosts, and HCCL_IF_IP to its address.
  zh: 各 rank 无法通过主机网络互相连接。请在每台主机上把 GLOO_SOCKET_IFNAME、TP_SOCKET_IFNAME 和 HCCL_SOCKET_IFNAME 设为能连通其他主机的网卡，并把 HCCL_IF_IP
    设为该网卡的地址。
cause.unsupported-chip:
  en: This framework or CANN release does not support the installed chip.
  zh: 该框架或 CANN 版本不支持已安装的芯片。
cause.unsupported-chip.fix-1:
  en: Run `cann-matrix advise` to see what supports this chip; a newer CANN and plugin may.
  zh: 运行 `cann-matrix advise` 查看哪些版本支持该芯片；较新的 CANN 和插件可能支持。
cause.unsupported-chip.fix-2:
  en: Paddle's NPU code asks for HBM, which the 310 lacks, so it needs a 910. `cann-matrix advise` lists what
    there is for this chip.
  zh: Paddle 的 NPU 代码需要申请 HBM，而 310 没有 HBM，因此必须使用 910。`cann-matrix advise` 会列出该芯片可用的方案。
cause.unsupported-chip.fix-3:
  en: This chip has no kernel for the operator {value}. Use a model or a setting that does not need it, or a newer
    CANN and plugin that have it for this chip. `cann-matrix advise` lists the releases.
  zh: 该芯片没有算子 {value} 的 kernel。请改用不需要该算子的模型或配置，或改用为该芯片提供此算子的较新 CANN 和插件。`cann-matrix advise` 会列出各版本。
cause.wrong-soc-target:
  en: The build was aimed at another chip, or was given none.
  zh: 构建时指定的是其他芯片，或没有指定芯片。
cause.wrong-soc-target.fix-1:
  en: Use the vllm-ascend image for this chip (its tag ends in -310p or -a3, or has no such suffix for A2),
    or build vllm-ascend with SOC_VERSION set to the installed chip.
  zh: 使用该芯片对应的 vllm-ascend 镜像（标签以 -310p 或 -a3 结尾，A2 的标签没有这类后缀），或将 SOC_VERSION 设为已安装的芯片后构建 vllm-ascend。
cause.wrong-soc-target.fix-2:
  en: Rebuild with SOC_VERSION set to the installed chip, such as Ascend910B3, or use the image or model made
    for it.
  zh: 将 SOC_VERSION 设为已安装的芯片（如 Ascend910B3）后重新构建，或使用为该芯片制作的镜像或模型。
cause.kernels-package-missing:
  en: The binary operator package for this chip is missing, or another chip's is installed.
  zh: 缺少该芯片的二进制算子包，或安装的是其他芯片的算子包。
cause.kernels-package-missing.fix-1:
  en: 'Install the chip''s package at the toolkit''s version: Ascend-cann-kernels-CHIP, or from 8.5.0 Ascend-cann-CHIP-ops.
    The first-generation 910 and the 910b have different ones. If you use an image, take the one for this chip.'
  zh: 安装与 toolkit 同版本的该芯片算子包：Ascend-cann-kernels-CHIP，从 8.5.0 起为 Ascend-cann-CHIP-ops。第一代 910 和 910b 的算子包不同。如果使用镜像，请选择该芯片对应的镜像。
cause.aclnn-op-missing:
  en: An operator that the framework calls is in no loaded library. CANN is too old, or custom operators are
    missing.
  zh: 已加载的库中都没有框架调用的某个算子。原因是 CANN 版本过旧，或缺少自定义算子。
cause.aclnn-op-missing.fix-1:
  en: Install the CANN release and the chip's operator package that this vllm-ascend names (`cann-matrix advise`).
    If the operator is one of vllm-ascend's own, build vllm-ascend for this chip with COMPILE_CUSTOM_KERNELS=1,
    and check that ASCEND_CUSTOM_OPP_PATH holds its vendor folder.
  zh: 安装此 vllm-ascend 指定的 CANN 版本和该芯片的算子包（见 `cann-matrix advise`）。如果是 vllm-ascend 自带的算子，请设置 COMPILE_CUSTOM_KERNELS=1
    为该芯片构建 vllm-ascend，并确认 ASCEND_CUSTOM_OPP_PATH 包含其 vendor 目录。
cause.aclnn-op-missing.fix-2:
  en: Install the CANN release and the chip's operator package that the framework names (`cann-matrix advise`).
    If {value} is a custom operator, build its package and add its vendor folder to ASCEND_CUSTOM_OPP_PATH.
  zh: 安装框架指定的 CANN 版本和该芯片的算子包（见 `cann-matrix advise`）。如果 {value} 是自定义算子，请构建其算子包，并把它的 vendor 目录加入 ASCEND_CUSTOM_OPP_PATH。
cause.aclnn-op-missing.fix-3:
  en: Install the CANN release and the chip's operator package that the framework names (`cann-matrix advise`).
    For a custom operator, build its package and add its vendor folder to ASCEND_CUSTOM_OPP_PATH.
  zh: 安装框架指定的 CANN 版本和该芯片的算子包（见 `cann-matrix advise`）。如果是自定义算子，请构建其算子包，并把它的 vendor 目录加入 ASCEND_CUSTOM_OPP_PATH。
cause.framework-plugin-mismatch:
  en: The framework, its NPU plugin or an extension come from releases that do not match.
  zh: 框架、其 NPU 插件或某个扩展的版本互不配套。
cause.framework-plugin-mismatch.fix-1:
  en: The plugin was just built against this release of the framework, so a new installation will not help.
    Its source does not fit this release. Build the plugin's branch for this release, choose the release that
    the source was written for, or port the code that the error names.
  zh: 插件刚刚就是基于该框架版本构建的，因此重新安装无济于事。它的源码与该版本不兼容。请构建插件对应此版本的分支，选择源码所针对的框架版本，或移植报错中提到的代码。
cause.framework-plugin-mismatch.fix-2:
  en: Install paddlepaddle and paddle-custom-npu at the same version, in the environment that really runs. If
    you build the plugin, use its branch for that Paddle release. `cann-matrix doctor` checks the installed
    ones.
  zh: 在实际运行的环境中安装相同版本的 paddlepaddle 和 paddle-custom-npu。如果自行构建插件，请使用对应该 Paddle 版本的分支。`cann-matrix doctor` 可检查已安装的版本。
cause.framework-plugin-mismatch.fix-3:
  en: Install the MindSpore release that the package on top of it names, then rebuild any extension.
  zh: 安装上层软件包指定的 MindSpore 版本，然后重新构建所有扩展。
cause.framework-plugin-mismatch.fix-4:
  en: Install vllm, vllm-ascend, torch and torch-npu from one row of vllm-ascend's version table, in the environment
    that really runs. `cann-matrix advise --framework vllm-ascend` lists the rows.
  zh: 在实际运行的环境中，按 vllm-ascend 版本配套表的同一行安装 vllm、vllm-ascend、torch 和 torch-npu。`cann-matrix advise --framework
    vllm-ascend` 会列出各行。
cause.framework-plugin-mismatch.fix-5:
  en: Install torch and torch-npu as a pair, at the release that the code on top needs, in the environment that
    really runs. torch must be a CPU build. Then rebuild any extension. `cann-matrix doctor` checks the installed
    ones.
  zh: 在实际运行的环境中，按上层代码所需的版本配套安装 torch 和 torch-npu。torch 必须是 CPU 版本。然后重新构建所有扩展。`cann-matrix doctor` 可检查已安装的版本。
cause.framework-plugin-mismatch.fix-6:
  en: Install the framework and its plugin as a pair, in the environment that really runs, then rebuild any
    extension. `cann-matrix doctor` checks the installed ones.
  zh: 在实际运行的环境中配套安装框架及其插件，然后重新构建所有扩展。`cann-matrix doctor` 可检查已安装的版本。
cause.framework-plugin-mismatch.fix-7:
  en: The NPU plugin is not installed in the Python that runs, or was not imported. Install the one that is
    paired with the framework; `cann-matrix advise` lists the pairs.
  zh: 实际运行的 Python 中没有安装 NPU 插件，或插件未被导入。请安装与框架配套的插件；`cann-matrix advise` 会列出配套关系。
cause.cann-version-mismatch:
  en: The wheel or binary was built for another CANN or NNAL release than the installed one.
  zh: 该 wheel 包或二进制文件是针对其他 CANN 或 NNAL 版本构建的，与已安装的版本不同。
cause.cann-version-mismatch.fix-1:
  en: The plugin's source needs another CANN release than this cell has. Choose the release that the source
    was written for, or build the plugin's branch for this one.
  zh: 插件源码需要的 CANN 版本与此组合的不同。请选择源码所针对的版本，或构建插件对应此版本的分支。
cause.cann-version-mismatch.fix-2:
  en: Use the CANN, kernels and NNAL release that it was made for, all at one version, or rebuild it. `cann-matrix
    advise` lists the pairs.
  zh: 使用它所针对的 CANN、kernels 和 NNAL 版本（三者版本须一致），或重新构建。`cann-matrix advise` 会列出配套关系。
cause.triton-mismatch:
  en: triton-ascend is missing, was overwritten by upstream triton, or is not the release that the framework
    needs.
  zh: triton-ascend 未安装、被上游的 triton 覆盖，或不是框架所需的版本。
cause.triton-mismatch.fix-1:
  en: triton-ascend does not compile for the 310P. Use the image made for this chip, and a model that needs
    no Triton kernel there. If only an import fails, run pip uninstall -y triton triton-ascend and delete the
    triton folder that remains in site-packages.
  zh: triton-ascend 不支持为 310P 编译。请使用为该芯片制作的镜像，以及在其上不需要 Triton kernel 的模型。如果只是导入失败，请执行 pip uninstall -y triton
    triton-ascend，并删除 site-packages 中残留的 triton 目录。
cause.triton-mismatch.fix-2:
  en: Run pip uninstall -y triton triton-ascend, then install only the triton-ascend release that this vllm-ascend
    names.
  zh: 执行 pip uninstall -y triton triton-ascend，然后只安装此 vllm-ascend 指定的 triton-ascend 版本。
cause.triton-mismatch.fix-3:
  en: Run pip uninstall -y triton triton-ascend, because both write to one folder. Then install only the triton-ascend
    release that is made for this CANN and framework.
  zh: 执行 pip uninstall -y triton triton-ascend，因为两者会写入同一个目录。然后只安装与此 CANN 和框架配套的 triton-ascend 版本。
cause.versions-disagree:
  en: 'The versions in the log disagree: {mismatches}.'
  zh: 日志中的版本互不配套：{mismatches}。
cause.versions-also-disagree:
  en: '{summary} The versions in the log disagree: {mismatches}.'
  zh: '{summary}日志中的版本互不配套：{mismatches}。'
