"""What the plugin's commonest fused functions compute, in plain torch.

Where the plugin returns further tensors for its own gradient, these return only the first ones.
"""

from __future__ import annotations

from typing import Any, Callable

import torch


def _rms_norm(x: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any]:
    scale = torch.rsqrt(x.float().pow(2).mean(tuple(range(-gamma.dim(), 0)), True) + epsilon)
    return (x * scale * gamma).to(x.dtype), scale


def _rotary_mul(x: Any, cos: Any, sin: Any, rotary_mode: str = "half") -> Any:
    if rotary_mode == "interleave":
        turned = torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)
    else:
        first, second = x.chunk(2, -1)
        turned = torch.cat((-second, first), -1)
    return x * cos + turned * sin


def _swiglu(x: Any, dim: int = -1) -> Any:
    gate, values = x.chunk(2, dim)
    return torch.nn.functional.silu(gate) * values


def _fusion_attention(
    query: Any,
    key: Any,
    value: Any,
    head_num: int,
    input_layout: str,
    *,
    pse: None = None,
    padding_mask: None = None,
    atten_mask: Any = None,
    scale: float = 1.0,
    keep_prob: float = 1.0,
    sparse_mode: int = 0,
    inner_precise: int = 0,
) -> Any:
    """Only for dense layouts with a whole mask or none. The mask is true where nothing is seen."""
    if sparse_mode > 1 or pse is not None or padding_mask is not None:
        raise NotImplementedError
    letters = input_layout.replace("H", "ND")
    order = [letters.index(letter) for letter in "BNSD"]
    width = query.shape[-1] // (head_num if "H" in input_layout else 1)
    q, k, v = (
        (x.unflatten(-1, (-1, width)) if "H" in input_layout else x).permute(order)
        for x in (query, key, value)
    )
    k, v = (x.repeat_interleave(head_num // x.shape[1], 1) for x in (k, v))
    mask = None if atten_mask is None else ~atten_mask.bool()
    attend = torch.nn.functional.scaled_dot_product_attention
    attended = attend(q, k, v, mask, 1 - keep_prob, scale=scale)
    attended = attended.permute(["BNSD".index(letter) for letter in letters])
    return attended.flatten(-2) if "H" in input_layout else attended


EQUIVALENTS: dict[str, Callable[..., Any]] = {
    "npu_rms_norm": _rms_norm,
    "npu_rotary_mul": _rotary_mul,
    "npu_swiglu": _swiglu,
    "npu_fusion_attention": _fusion_attention,
}
