"""Registers backend.cpp as the device `toy`."""

import os
import types

import torch

torch.utils.rename_privateuse1_backend("toy")
torch.ops.load_library(os.environ["TOY_LIBRARY"])
module = types.ModuleType("torch.toy")
module.device_count = lambda: 1
module.current_device = lambda: 0
module.is_available = lambda: True
module.manual_seed_all = lambda seed: None
module.synchronize = lambda device=None: None
module._is_in_bad_fork = lambda: False
torch._register_device_module("toy", module)
