"""Read the kernels of a static graph or an exported model from its operators."""

from __future__ import annotations

import glob
import os
from typing import Any, Iterator

from ..adapter import dtype_of

# These only pass values on, or choose a block to run.
_NO_KERNEL = {
    *("data", "feed", "fetch", "full_int_array", "if", "while", "has_elements", "pylayer"),
    *("select_input", "select_output", "shadow_feed", "shadow_feed_tensors", "share_var"),
}


def exported_program(paddle: Any, config: Any) -> Any:
    """The model of a paddle.inference.Config, in Paddle 3's form or in the older one."""
    folder = glob.escape(config.model_dir())
    files = [config.prog_file(), *glob.glob(f"{folder}/*.json"), *glob.glob(f"{folder}/*model*")]
    path = next(filter(os.path.isfile, files))
    if path.endswith(".json"):
        program = paddle.pir.Program()
        paddle.base.core.deserialize_pir_program(path, program)
        return program
    with open(path, "rb") as file:
        return paddle.pir.translate_to_pir(paddle.base.core.ProgramDesc(file.read()))


def kernels_in(block: Any) -> Iterator[tuple[str, str]]:
    """The name and the dtype of each operator. A kernel is chosen by its floating-point input."""
    for op in block.ops:
        for inner in op.blocks():
            yield from kernels_in(inner)
        dialect, _, name = op.name().partition(".")
        is_host_scalar = name == "full" and "cpu" in str(op.attrs().get("place"))
        if dialect in ("builtin", "cf") or name in _NO_KERNEL or is_host_scalar:
            continue
        values = [*op.operands_source(), *op.results()]
        dtypes = [dtype_of(v) for v in values if v.initialized() and v.is_dense_tensor_type()]
        given = dtypes[: op.num_operands()]
        yield name.rstrip("_"), next((d for d in given if "float" in d), next(iter(dtypes), ""))
