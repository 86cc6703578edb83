# Chip families. `names` are patterns for what people write in a matrix, and `reported` for what
# npu-smi prints; both in lower case and without a leading "Ascend". The two differ: a bare 910B from
# npu-smi is first generation, and its "Ascend910" is A3.
# `socs` are those of the `names` that mean one SoC, and `soc_version` is the SoC for any other name.
# `since` is the first CANN release that is known to have a package of operators for the chip.
x-source: &source >-
  Ascend/pytorch torch_npu/csrc/core/npu/NpuVariables.cpp at 9e73e708 (SoC names, infinity, bfloat16) and
  framework/LazyInitAclops.cpp (precision); Ascend/mind-cluster ascend-docker-runtime at 22bb3d98
  (device nodes); Ascend/cann-container-image at c5a67b3a (releases);
  vllm-project/vllm-ascend's FAQ and quick start, and Ascend/pytorch README.md (products)
x-nodes: &nodes [davinci_manager, devmm_svm, hisi_hdc]
chips:
  "310":
    names: "310"
    reported: "310"
    products: [Atlas 300I model 3000, Atlas 300I model 3010, Atlas 200 DK]
    soc_version: Ascend310
    nodes: *nodes
    lacks_dtypes: bfloat16
    source: *source
  310p:
    names: '310p\d?'
    socs: '310p\d'
    reported: '310p\w*'
    products: [Atlas 300I Duo, Atlas 300I Pro, Atlas 300V, Atlas 300V Pro, Atlas 200I Pro]
    soc_version: Ascend310P3
    nodes: *nodes
    kernel_folders: ascend310p
    lacks_dtypes: bfloat16
    float32_as_float16: true
    saturates: true
    source: *source
  310b:
    names: '310b\d?'
    socs: '310b\d'
    reported: '310b\w*'
    products: [Atlas 200I A2, Atlas 200I DK A2, Atlas 500 A2]
    soc_version: Ascend310B1
    nodes: [davinci_manager, davinci_manager_docker, svm0, ts_aisle, upgrade, sys, vdec, vpc, pngd,
            venc, log_drv, dvpp_cmdlist]
    shares_host_memory: true
    kernel_folders: ascend310b
    saturates: true
    source: *source
  "910":
    names: ["910", 910a, "910pro[ab]", 910premiuma]
    socs: [910a, "910pro[ab]", 910premiuma]
    reported: ["910[ab]", "910pro[ab]", 910premiuma]
    products: [Atlas 800 model 9000, Atlas 800 model 9010, Atlas 800 9000, Atlas 800 9010,
               Atlas 900 PoD, Atlas 300T, Atlas 300T Pro]
    soc_version: Ascend910A
    nodes: *nodes
    kernel_folders: ascend910
    lacks_dtypes: bfloat16
    float32_as_float16: true
    saturates: true
    source: *source
  910b:
    names: [910b, '910b\dc?(-\d)?', a2, a2g3]
    socs: '910b\dc?(-\d)?'
    reported: ['910b\d[\w-]*', 'a2g\d']
    products: [Atlas 800I A2, Atlas 800T A2, Atlas 900 A2 PoD, Atlas 200T A2 Box16, Atlas 300T A2,
               Atlas 300I A2, Atlas A2]
    soc_version: Ascend910B1
    nodes: *nodes
    kernel_folders: ascend910b
    since: 7.0.RC1
    source: *source
  a3:
    names: [a3, 910c, '910_93(\d\d)?']
    socs: '910_93\d\d'
    reported: ["910", 910c, '910_93\d*']
    products: [Atlas 800I A3, Atlas 800T A3, Atlas 900 A3 SuperPoD, Atlas 9000 A3 SuperPoD, Atlas A3]
    soc_version: Ascend910_9391
    nodes: *nodes
    kernel_folders: ascend910_93
    since: 8.1.RC1
    together: 2  # vllm-project/vllm-ascend docs/source/quick_start.md at 182b75ea
    source: *source
  "950":
    names: '950(pr|dt)?(_\w+)?'
    socs: '950(pr|dt)(_\w+)?'
    reported: '950\w*'
    products: [Atlas 950DT, Atlas 850, Atlas 850E, Atlas 650, Atlas 650E]
    soc_version: Ascend950
    nodes: [davinci_manager, hisi_hdc]
    optional_nodes: [uburma, ummu]
    kernel_folders: [ascend950, ascend910_95]
    since: 9.0.0-beta.1
    source: *source

# A build gets its SoC in SOC_VERSION, in lower case unless one of these rules fits. CANN's cmake takes
# either case, and vllm-ascend from 0.12 only the lower. Both need the full name of a 950.
x-cmake: &cmake >-
  hicann/asc-devkit cmake/asc/legacy_modules/host_config.cmake at 4dae0937;
  vllm-project/vllm-ascend Dockerfile.a5 at 182b75ea
build_socs:
  - {when: {soc_version: [Ascend950, Ascend950DT]}, name: ascend950dt_9582, source: *cmake}
  - {when: {soc_version: Ascend950PR}, name: ascend950pr_9599, source: *cmake}
