# Failure signatures. Patterns are matched in lower case with all white space removed, so that wrapped
# lines and line prefixes do not matter. Each in `match` starts with at least three literal bytes.
#
#   before, near   a pattern that must end just before the match, or lie within a few lines of it
#   unless         a pattern that must not lie near it
#   with, without  facts from anywhere in the log, or from the context
#   weight         1 to 100. A line logged as a warning counts half. Under 40 it is only a candidate,
#                  offered when nothing else is known
facts:
  fatal: ['traceback \(most recent call last\)', segmentation fault, 'aborted \(core dumped\)']
  numpy2: ['numpy(-|==|=|:| version:?)? ?2\.\d']
  numpy1: ['numpy(-|==|=|:| version:?)? ?1\.\d']
  paddle: [paddle]
  chip-310: ['ascend ?310', 'atlas ?300i']
  building: [building wheel, cmake error, 'collect2: ', 'build_ext']
  pip-offline: ['retrying \(retry\(', could not fetch url, certificate verify failed]

x-cann-library: &cann-library >-
  lib(ascendcl|ascend_(?!hal)\w+|ascend(alog|log)|acl\w*|hccl\w*|hcom\w*|ge_\w+|graph(_base)?|gert|opapi\w*|nnopbase
  |atb\w*|asdops\w*|mki|lcal|tbe\w*|runtime|msprof\w*|profapi|register|exe_graph|fmk_\w+|metadef|platform
  |error_manager|tiling_api|opp_\w+|optiling|aoe\w*|unified_dlog|slog|mmpa|dvpp\w*|cann_kb|opmaster\w*)\.so[\d.]*
x-driver-library: &driver-library 'lib(ascend_hal|drv\w*|dcmi|c_sec|dsmi\w*|devmmap)\.so[\d.]*'
x-not-loaded: &not-loaded
  - cannot open shared object file
  - 无法打开共享(对象|目标)文件
  - =>not found
  - ', needed by .{0,300}not found'
x-opaque: &opaque
  - '500001'
  - \[init\]\[env\]init env failed
  - failed to initialize teconfiginfo
  - gelib::innerinitialize failed

causes:
  container-cannot-start-threads:
    summary: A process cannot start a thread. In a container on Docker before 20.10.10, the engine forbids it.
    fix: >-
      Check `docker version`. Upgrade an engine before 20.10.10, or give its daemon a current seccomp
      profile. On a newer engine, raise the limit on processes (`ulimit -u`, `--pids-limit`).
    source: https://github.com/docker-library/python/issues/835
    signs:
      - {match: ['pthread_create failed.{0,60}operation not permitted'], weight: 88}
      - {match: ['runtimeerror: can.t start new thread', 'getaddrinfo\(\) thread failed to start'], weight: 70}

  cann-env-not-sourced:
    summary: CANN's or NNAL's libraries are not on the loader's path, or that package is not installed.
    fix: >-
      In the shell that starts the program, source /usr/local/Ascend/ascend-toolkit/set_env.sh, and for
      ATB also /usr/local/Ascend/nnal/atb/set_env.sh. If a script is missing, install that package.
    source: https://github.com/vllm-project/vllm-ascend/issues/262
    signs:
      - {match: *not-loaded, before: *cann-library, weight: 85}
      - {match: ['cannot find -l(ascendcl|hccl|atb|opapi|nnopbase|acl_|ge_|runtime)', '找不到 -l(ascendcl|hccl|atb)', 'acl/acl\w*\.h.{0,3}(no such file|file not found|没有那个)'], weight: 75}
      - {match: ['no module named .(acl|tbe|te|op_gen|auto_tune|opc_tool|schedule_search|llm_datadist)\W'], weight: 82}
      - match: ['ascend_(home_path|opp_path|toolkit_home|aicpu_path).{0,45}(not set|not found|is empty|does not exist|unset)', 'keyerror: .(ascend_(home|opp|toolkit)|atb_home)', 'atb_home_path.{0,30}not set']
        weight: 65
      - {match: ['please check that the \w+ package is installed'], weight: 55}
      - {match: ['command not found', 未找到命令], before: '(:|^)(atc|ccec|bisheng|msprof)', weight: 65}
      - {match: ['set_env\.sh: (no such file|没有那个)'], weight: 60}
      - {match: [unsupported device target ascend], weight: 35}

  driver-not-mounted:
    summary: The driver's libraries or device nodes are not visible here.
    fix: >-
      Start the container with the cards' /dev nodes and /usr/local/Ascend/driver, as `cann-matrix advise`
      prints, and put driver/lib64/driver and driver/lib64/common on LD_LIBRARY_PATH. To build with no
      driver, append the toolkit's devlib folder to it.
    source: https://github.com/vllm-project/vllm-ascend/issues/1440
    signs:
      - {match: *not-loaded, before: *driver-library, weight: 90}
      - {match: ['cannot find -l(ascend_hal|drv|dcmi)', 'undefined (symbol:|reference to.)(hal|drv)(get|set|mem|sq|ctl|hdc|dev|query|res|esched|buff|host)'], weight: 78}
      - {match: ['/dev/(davinci\w*|devmm_svm|hisi_hdc).{0,30}(no such file|not found|does not exist|没有那个)'], weight: 75}
      - {match: ['npu-smi.{0,3}(command not found|not found|no such file|未找到命令|没有那个)', 'no such file or directory:.npu-smi', 'driver/version\.info.{0,60}(no such file|cannot be read|failed to open)'], weight: 55}
      - {match: ['can.?t get ascend_hal device count', 'drvgetdevnum.{0,30}fail', 'dcmi mod(ul)?e?l? initializ\w* failed.{0,12}ret is -8005'], weight: 45}
      - {match: ['507899', '507008'], near: 'acl|rtget|error ?code', weight: 30}

  device-busy:
    summary: Another container or process holds the card, or most of its memory.
    fix: >-
      Find the holder with `npu-smi info` on the host and stop it, or use a free card. A card goes to one
      container at a time, and --privileged exposes cards that others use.
    source: https://github.com/vllm-project/vllm-ascend/issues/632
    signs:
      - {match: [because the device is used, 'ret is -8020', 'resource_busy\(el0005\)', 'el0005.{0,80}resources are busy', 'device.{0,12}(has been|is being|is) (occupied|used by (an)?other)', 设备(已)?被占用], weight: 88}
      - {match: [npu out of memory], check: held-elsewhere, weight: 92}
      - {match: ['free memory on device.{0,60}is less than desired'], weight: 80}
      - {match: ['507033'], near: 'acl|rtset|error ?code', weight: 30}

  unsupported-chip:
    summary: This framework or CANN release does not support the installed chip.
    fix: Run `cann-matrix advise` to see what supports this chip; a newer CANN and plugin may.
    source: https://github.com/PaddlePaddle/Paddle/issues/47007
    signs:
      - match:
          - 'unsupported (soc|chip)[_ ]?(version|type|name)'
          - 'soc_?version.{0,24}(does not|is not|not) support'
          - 'soc version.{0,30}(is not|not|un) ?support'
          - 'not support(ed)? (the |this )?soc'
          - 'support for ascend\w+ is not implemented'
          - 'not support(ed)? (on|for|by|in) (the |this |current )*(soc|ascend ?[39]\d\d|atlas ?[23]00i|310p)'
          - 'only support(s|ed)? (on )?(ascend ?9[15]0|atlas ?(a[23]|800))'
          - 不支持.{0,6}(芯片|soc)
        weight: 85
      - {match: [not enough available npu memory], with: [paddle, chip-310], weight: 92, fix: &no-hbm "Paddle's NPU code asks for HBM, which the 310 lacks, so it needs a 910. `cann-matrix advise` lists what there is for this chip."}
      - {match: ['available_to_alloc:0 ?<='], without: chip-other, weight: 80, fix: *no-hbm}

  wrong-soc-target:
    summary: The build was aimed at another chip, or was given none.
    fix: Rebuild with SOC_VERSION set to the installed chip, such as Ascend910B3, or use the image or model made for it.
    source: https://github.com/vllm-project/vllm-ascend/issues/5599
    signs:
      - match:
          - 'socversion.{0,60}(does not|doesn.t|not) match'
          - 'soc[_ ]version.{0,80}(mismatch|inconsistent|(does not|not) match|is not set|is empty|must be set)'
          - 'could not (determine|detect|get) (the )?(chip|soc)'
          - 'please (set|specify) (the )?.?soc_(version|type)'
          - 'auto-detect.{0,20}soc.{0,12}failed'
          - 'current device type.{0,60}does not match the installed'
          - 'check platform.{0,20}soc.{0,40}fail'
        weight: 88

  kernels-package-missing:
    summary: The binary operator package for this chip is missing, or another chip's is installed.
    fix: >-
      Install the chip's package at the toolkit's version: Ascend-cann-kernels-CHIP, or from 8.5.0
      Ascend-cann-CHIP-ops. The first-generation 910 and the 910b have different ones.
    source: https://github.com/hiyouga/LlamaFactory/issues/3796
    signs:
      - match:
          - 'does not ha(s|ve) any binary'
          - 'cannot parse json for config file.{0,200}kernel/config'
          - 'binary_info_config\.json.{0,80}(fail|not exist|no such)'
          - 'parse dynamic kernel config fail'
          - 'aclopkernelinit failed'
          - 'opp_?kernel.{0,60}(not (be )?installed|not exist|not found)'
          - 'check (whether|if) the (opp.?)?(kernels?|binary|ops) package'
        weight: 84
      - {match: ['cannot find (binary|bin) (of|for) op'], weight: 60}
      - {match: ['561103', '561003', '561112'], near: aclnn, weight: 35}

  framework-plugin-mismatch:
    summary: The framework, its NPU plugin or an extension come from releases that do not match.
    fix: >-
      Reinstall the framework and its plugin as a pair, in the environment that really runs, then rebuild
      any extension. `cann-matrix doctor` checks the installed ones. torch must be a CPU build.
    source: https://github.com/Ascend/pytorch/issues/35
    signs:
      - match:
          - 'undefined symbol: ?(_z[a-z]{1,5}(2at|3c10|5torch|6caffe2|3phi|6paddle|6common|3pir|6at_npu|7c10_npu|9torch_npu|8pybind11|4c10d)|thp|pd_|_zn.{0,4}(fl[bis]|google))'
          - '未定义的符号.{0,2}_z[a-z]{1,5}(2at|3c10|5torch|3phi|6paddle)'
          - 'two accelerators cannot be used at the same time'
          - 'attribute \d+ cast error in op kernel context'
          - 'operator torchvision::nms does not exist'
        weight: 86
      - match:
          - 'torch[-_]npu.{0,24}(requires|depends on) torch ?=='
          - 'torch[-_]npu.{0,40}(version|does).{0,20}(mismatch|not match|incompatible)'
        weight: 60
      - {match: ['cannot import name.{0,60}from .torch[._]', "module .torch[\\w.]*. has no attribute .(?!npu)", 'no module named .torch\.'], near: 'torch_npu/', weight: 70}

  cann-version-mismatch:
    summary: The wheel or binary was built for another CANN or NNAL release than the installed one.
    fix: >-
      Use the CANN, kernels and NNAL release that it was built for, all at one version, or rebuild it.
      `cann-matrix advise` lists the pairs.
    source: https://github.com/PaddlePaddle/PaddleCustomDevice/issues/2452
    signs:
      - match:
          - 'undefined symbol: ?(acl|hccl|hcom|msprof|nnopbase|rt[a-z]{4}|_z[a-z]{1,5}(2ge|3atb|3mki|6asdops|4gert|2op|2fe|8optiling|4lcal|4hccl|3acl|4l0op))'
          - 'undefined reference to .(acl|hccl|atb::|ge::)'
          - '未定义的符号.{0,2}(acl|hccl|_z[a-z]{1,5}(2ge|3atb|3mki))'
          - 'cann version.{0,12}(mismatch|is too low|does not match|not match)'
          - 'aclnn\w+.{0,80}not in libopapi\.so'
          - 'failed to find function (acl|hccl)'
          - 'please (upgrade|update) (the |your )?cann'
        weight: 86
      - {match: [undefined symbol, 未定义的符号], before: '/ascend/.{0,160}\.so[\d.]*', weight: 80}
      - {match: ['was not declared in this scope', 在此作用域中尚未声明, has not been declared], before: '\W(acl|hccl)\w+.', weight: 70}
      - {match: ['aclnnop/aclnn_\w+\.h.{0,3}(no such file|没有那个)'], weight: 65}

  wrong-architecture:
    summary: An image, wheel or program is for x86_64 on an aarch64 host, or the reverse.
    fix: Get the one for this host's `uname -m`; pull images with --platform, also on a machine that only carries them here.
    source: https://github.com/vllm-project/vllm-ascend/issues/2521
    signs:
      - match: [exec format error, cannot execute binary file, 可执行文件格式错误, 无法执行二进制文件, no matching manifest for linux/, wrong elf class, 'file in wrong format', is for the wrong architecture, 'skipping incompatible .{0,200}\.so']
        weight: 86
      - {match: ['requested image.s platform.{0,30}does not match'], weight: 90}
      - {match: [is not a supported wheel on this platform], check: other-architecture, weight: 86}
      - {match: [is not a supported wheel on this platform], weight: 50}
      - {match: ['no matching distribution found for (paddle|torch|mindspore|triton)'], without: pip-offline, weight: 41}

  no-wheel-for-python:
    summary: The index has no wheel for this Python version.
    fix: Switch to a Python for which it has one (`cann-matrix advise` lists them), and check the index URL.
    source: https://github.com/PaddlePaddle/Paddle/issues/65679
    signs:
      - {match: [no matching distribution found for, could not find a version that satisfies], without: pip-offline, weight: 60}
      - {match: [requires a different python, 'no wheels with a matching python', 'doesn.t have a source distribution or wheel for the current'], weight: 75}
      - {match: [is not a supported wheel on this platform], weight: 52}

  glibc-too-old:
    summary: The system's glibc or libstdc++ is older than the binary needs.
    fix: Use a newer base image or libstdc++, or build from source here. `cann-matrix inspect` shows a wheel's floor.
    source: https://github.com/vllm-project/vllm-ascend/issues/1249
    signs:
      - {match: ['glibc(xx)?_[\d.]+.? ?not found', 'cxxabi_[\d.]+.? ?not found', 'glibc(xx)?_[\d.]+.{0,3}(未找到|not defined in file)'], weight: 90}

  static-tls:
    summary: A library, most often libgomp on aarch64, was loaded too late to get static thread-local storage.
    fix: Put the library that the error names in LD_PRELOAD before starting Python.
    source: https://github.com/PaddlePaddle/PaddleX/issues/2193
    signs:
      - {match: [cannot allocate memory in static tls block, cannot load any more object with static tls, '无法在静态 ?tls ?块中分配内存'], weight: 94}

  missing-python-dependency:
    summary: A Python package that CANN's operator compiler imports is not installed.
    fix: >-
      In the Python that runs CANN: pip install attrs cython decorator sympy cffi pyyaml pathlib2 psutil
      protobuf scipy requests absl-py. If that is not it, look in ~/ascend/log/debug/plog.
    source: https://github.com/Ascend/pytorch/issues/7
    signs:
      - {match: ['no module named .(decorator|sympy|attrs?|psutil|scipy|absl|cffi|pathlib2|cloudpickle|tornado|synr|ml_dtypes)\W'], weight: 91}
      - {match: ['no module named .(?!(acl|tbe|te)\W)\w+'], near: 'ec0010|failed to import python module|/ascend/.{0,80}site-packages|tefusion', weight: 91}
      - {match: ['no module named .(yaml|numpy|google|requests|pkg_resources|setuptools)\W'], near: 'torch_npu|ascend|tbe', weight: 80}
      - {match: *opaque, near: &acl 'acl|error ?code|errorno|failed', weight: 38}

  numpy2:
    summary: NumPy 2 is installed under a CANN release or wheel that needs NumPy 1.
    fix: After every other package, run pip install "numpy<2".
    source: https://github.com/vllm-project/vllm-ascend/issues/2210
    signs:
      - match: ['was removed in the numpy 2', 'compiled using numpy 1\.x cannot be run', 'numpy\.dtype size changed', '_array_api not found', "numpy. has no attribute .(float_|complex_|unicode_|string_)"]
        weight: 93
      - {match: *opaque, near: *acl, with: numpy2, weight: 75}
      - {match: *opaque, near: *acl, without: numpy1, weight: 36}

  out-of-device-memory:
    summary: The workload needs more memory than the card has.
    fix: Lower the batch size, the sequence length or the share of memory that is reserved, or spread the model over more cards.
    source: https://github.com/vllm-project/vllm-ascend/issues/5020
    signs:
      - match: [npu out of memory, 'el0004', memory_allocation_failure, 'rtmalloc.{0,40}(fail|out of memory)', 'aclrtmalloc.{0,80}(fail|207001)', 'acl_error_rt_memory_allocation', 'out of memory error on (npu|custom)', 'device.{0,12}memory isn.t enough', 'halmemalloc failed', 显存不足]
        weight: 78
      - {match: [not enough available npu memory, no available memory for the cache blocks], weight: 62}
      - {match: ['207001(?!\d)'], near: 'error ?code|acl', weight: 62}

  op-unsupported-dtype:
    summary: The operator exists, but rejects this data type on this chip.
    fix: Cast to a type in the list that the error prints. The first-generation 910 and the 310P have no bfloat16, so use float16.
    source: https://github.com/hiyouga/LlamaFactory/issues/4165
    signs:
      - match:
          - 'not implemented for dt_'
          - 'should be in dtype support list'
          - 'data ?type.{0,50}(dt_\w+|bfloat16|bf16).{0,50}(is not|not|un) ?support'
          - 'not support(ed)?.{0,16}(dt_\w|bfloat16|bf16|dtype|data ?type)'
          - 'unsupported (dtype|data ?type)'
          - 'dtype.{0,40}is not supported'
          - 'ez3002.{0,400}data ?type'
          - 'selected wrong datatype'
          - 不支持.{0,20}数据类型
        unless: will fall back
        weight: 82

  hccl-init:
    summary: Collective communication could not start, or connect its ranks.
    fix: >-
      Make sure that the last job has exited and wait ten seconds. Then check that port 16666 is free on
      each card (or set HCCL_IF_BASE_PORT), the cards' addresses and TLS settings with hccn_tool, and
      whether one rank failed first.
    source: https://github.com/hiyouga/LlamaFactory/issues/3839
    signs:
      - match:
          - 'ej000[1-4]'
          - 'ei00(04|06|07|09|1[0-6])'
          - failed to initialize the hccp
          - 'hccl(comminit|getrootinfo)\w*.{0,200}(fail|error)'
          - 'hcclsocket\]\[listen\].{0,160}fail'
          - 'wait socket establish timeout'
          - 'getting socket times out'
          - 'init(ialize)? hccl.{0,20}fail'
          - 'createhcclcomm\w*.{0,300}error'
        weight: 72
      - {match: [hccl error in, 'err02200', 'call hccl api failed', 'ei0002'], weight: 45}

  compiler-oom:
    summary: The compiler was killed because the build host ran out of memory.
    fix: Build with fewer jobs, allowing 2 to 4 GB for each, or give the container more memory.
    source: https://github.com/PaddlePaddle/Paddle/issues/53440
    signs:
      - match:
          - killed signal terminated program
          - 'internal compiler error: killed'
          - 'virtual memory exhausted'
          - 'out of memory allocating \d+ bytes'
          - 'terminated with signal 9 ?\[(killed|已杀死)'
          - 'unable to execute command: killed'
          - 已杀死 ?(signal terminated program|信号)
          - 编译器内部错误.{0,2}已杀死
          - 虚拟内存耗尽
        weight: 92
      - {match: [killed for memory, 'error 137', 'exit code: 137'], with: building, weight: 55}

  cpu-fallback:
    harmless: true
    summary: An operator has no NPU kernel and runs on the CPU. The run goes on, more slowly.
    fix: Replace the operator only if it costs measurable time; the `workload` probe ranks them.
    source: https://github.com/opendatalab/MinerU/issues/1941
    signs:
      - {match: [will fall back to run on the cpu, fallbacking to cpu one, npu_cpu_fallback], weight: 30}

  benign-warning:
    harmless: true
    summary: The message looks alarming, but nothing failed.
    fix: Nothing needs fixing.
    source: https://github.com/vllm-project/vllm-ascend/issues/703
    signs:
      - match:
          - we will fallback into legacy dygraph
          - 'failed to import vllm_ascend_c ?: ?no module named'
          - "failed to import from vllm\\._c"
          - 'owner does not match the current (user|owner)'
          - 'drvmnggetconsoleloglevel failed'
          - 'device do not support double dtype now'
          - 'cannot create tensor with interal format'
          - 'torch\.npu\.\*dtypetensor constructors are no longer recommended'
          - 'the torch\.tensor\.cuda and torch\.nn\.module\.cuda are replaced'
        weight: 20
