"""A framework made of NumPy. $TOY says how it misbehaves. Copied into the payload as toy/adapter.py."""

import contextlib
import importlib
import os
import time

import numpy as np

from ..adapters import Evaluation, Inference, Operators, Transfers

FAULT = os.environ.get("TOY", "")


def import_framework():
    return importlib.import_module("toy_framework")


class Toy(Inference, Transfers, Operators):
    def __init__(self, framework, device):
        self.framework, self.device = framework, "toy"

    def version(self):
        return "1"

    def device_types(self):
        return ["toy"]

    def device_count(self):
        return 1

    def watch_fallback(self):
        return contextlib.nullcontext([])

    def multiply(self, x, weight):
        return self.framework.compute("matmul", x @ weight), "toy"

    def use(self, device):
        pass

    def tensor(self, array, device, trained=False):
        return array

    def array(self, tensor):
        return tensor

    def copy(self, tensor, device):
        return tensor.copy()

    def move_in_place(self, tensor):
        if FAULT == "our-raise":
            raise RuntimeError("not written yet")
        return tensor.to("toy")  # NumPy has no such method, so this is a bug of the adapter.

    def kernels(self, device):
        return {"add": ["float32"]}

    def has_operator(self, name):
        return True

    def operators(self, quick):
        return ["add", "exp", "relu"]

    def evaluate(self, op, dtype, gradient, device, run_as):
        if (op, device, FAULT) == ("exp", "cpu", "slow-cpu"):
            time.sleep(600)
        if (op, FAULT) == ("exp", "our-bug"):
            return Evaluation([None], [])
        ones = np.ones(2, dtype)
        return Evaluation([ones if device == "cpu" else self.framework.compute(op, ones)], [])

    def script(self, op, dtype, gradient):
        return f"# {op}"


ADAPTER = Toy
