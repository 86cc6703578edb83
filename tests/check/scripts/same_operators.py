"""The start of a script that calls OpInfo's operators on the inputs that a trace gives them."""

import contextlib
import functools
import warnings

import torch
import torch_npu  # noqa: F401
from cann_matrix_probes.torch import opinfo
from torch.utils._pytree import tree_map

warnings.simplefilter("ignore")


def place(value):
    if torch.is_tensor(value):
        return value.detach().to("npu")
    return "npu" if isinstance(value, (str, torch.device)) and str(value) == "cpu" else value


def calls(name, dtype):
    for sample in opinfo.samples(name, dtype, 3, each_rank=True):
        with contextlib.suppress(Exception):
            first, args, kwargs = tree_map(place, (sample.input, sample.args, sample.kwargs))
            yield functools.partial(opinfo.whole_database()[name], first, *args, **kwargs)
