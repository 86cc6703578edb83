# What cann-matrix knows of each framework. The key is the framework's module, and its axis.
# catalog/model.py describes the keys. With no `adapter`, cells are inspected and linked only.
frameworks:
  torch:
    aliases: pytorch
    package: torch
    companions: numpy
    probe_packages: expecttest
    adapter: torch
    library_folders: torch/lib
    preloaded: [torch/lib/libtorch_python.so, torch/lib/libtorch_cpu.so]
    operator_lists: [npu_native_functions_by_codegen.yaml, npu_native_functions.yaml]
    check: import torch, torch_npu; x = torch.ones(2, 2).npu(); print(x @ x)
    install_note: from PyTorch's CPU index
    targets:
      torch-npu: {package: torch-npu, oldest: 2.1}
    source: the torch and torch-npu wheels

  paddle:
    aliases: paddlepaddle
    package: paddlepaddle
    companions: setuptools
    adapter: paddle
    library_folders: [paddle/libs, paddle/base, paddle/fluid]
    preloaded: [paddle/base/libpaddle.so, paddle/fluid/libpaddle.so, paddle/libs/libphi*.so]
    loaded_at_import: ['^paddle_custom_device/[^/]+$', '/(libpaddle|core_\w+)\.so$']
    kernel_symbol: 'Touch(?:Custom)?KernelSymbolFor_(\w+)_[A-Za-z0-9]+_(?:ALL_LAYOUT|ANY|STRIDED|N[CDHW]+)'
    # run_check() alone also passes with no plugin.
    check: import paddle; paddle.set_device('npu'); paddle.utils.run_check()
    targets:
      paddle-npu: {package: paddle-custom-npu}
      paddle-legacy: {}
    source: the paddlepaddle wheel

  mindspore:
    package: mindspore
    source: the mindspore wheel
