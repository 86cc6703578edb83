"""Repeat one case of a trace: python repeat.py OPERATOR DTYPE

OPERATOR ends in _grad for a gradient. Run this in `cann-matrix shell --trace CELL`. It also prints
the case as a program that needs only Paddle, for use on a card.
"""

import importlib
import os
import sys

adapters = importlib.import_module("cann_matrix_probes.adapters")
kernels = importlib.import_module("cann_matrix_probes.paddle.tracer.kernels")

name, dtype = [*sys.argv[1:], "", ""][:2]
gradient = name.endswith("_grad")
op = name[:-5] if gradient else name
if op not in importlib.import_module("cann_matrix_probes.paddle.op_table").OPERATORS or not dtype:
    sys.exit(__doc__)

adapter = adapters.load("paddle", "npu", [])
print(adapter.script(op, dtype, gradient))
kernels.observe()
calls = kernels.KernelCalls()
adapter.use("npu")
try:
    step = adapter.prepare(op, dtype, gradient, dtype)
    list(calls.take())
    step()
except Exception as error:
    print("# It raised:", kernels.shorten(str(error)))
for call in calls.take():
    events = ", ".join(f"{event.kind} {event.name}" for event in call.seen.events)
    print(f"# In the kernel {call.name}, the recording runtime saw: {events or 'nothing'}")
    if call.seen.error:
        print("# That kernel raised:", call.seen.error)
sys.stdout.flush()
os._exit(0)  # With its log of fallbacks on, Paddle can hang as it exits.
