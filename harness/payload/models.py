"""Three small networks, written once over an adapter's layers."""

from __future__ import annotations

from typing import Any, Callable, Dict, Tuple

import numpy as np

from .values import Array

Tensor = Any
Weights = Dict[str, Tensor]
_CLASSES = 4
_WIDTH, _HEADS, _TOKENS, _BATCH = 32, 4, 16, 4


def cnn(nn: Any, w: Weights, x: Tensor) -> Tensor:
    x = nn.max_pool(nn.relu(nn.conv(x, w["first"])))
    x = nn.max_pool(nn.relu(nn.conv(x, w["second"])))
    return x.reshape([_BATCH, -1]) @ w["classes"] + w["bias"]


def segmentation(nn: Any, w: Weights, x: Tensor) -> Tensor:
    """A U-Net of one level. Resizing and normalisation are where plugins tend to fall back."""
    fine = nn.relu(nn.batch_norm(nn.conv(x, w["down"])))
    coarse = nn.relu(nn.conv(nn.max_pool(fine), w["middle"]))
    scores = nn.conv(nn.concat([fine, nn.upsample(coarse)]), w["up"])
    return nn.permute(scores, [0, 2, 3, 1]).reshape([-1, _CLASSES])


def transformer(nn: Any, w: Weights, x: Tensor) -> Tensor:
    def heads(name: str, order: list[int]) -> Tensor:
        return nn.permute((x @ w[name]).reshape([_BATCH, _TOKENS, _HEADS, -1]), order)

    scores = heads("query", [0, 2, 1, 3]) @ heads("key", [0, 2, 3, 1]) * (_WIDTH / _HEADS) ** -0.5
    attended = nn.permute(nn.softmax(scores) @ heads("value", [0, 2, 1, 3]), [0, 2, 1, 3])
    x = nn.layer_norm(x + attended.reshape([_BATCH, _TOKENS, _WIDTH]))
    x = nn.layer_norm(x + nn.gelu(x @ w["expand"]) @ w["contract"])
    return (x @ w["classes"]).reshape([-1, _CLASSES])


_SQUARE = (_WIDTH, _WIDTH)
_IMAGES = (_BATCH, 3, 32, 32)
Shape = Tuple[int, ...]
# Each network, with the shape of its input, its number of labels, and the shapes of its weights.
MODELS: dict[str, tuple[Callable[..., Tensor], Shape, int, dict[str, Shape]]] = {
    "cnn": (
        cnn,
        _IMAGES,
        _BATCH,
        {
            "first": (8, 3, 3, 3),
            "second": (16, 8, 3, 3),
            "classes": (1024, _CLASSES),
            "bias": (_CLASSES,),
        },
    ),
    "segmentation": (
        segmentation,
        _IMAGES,
        _BATCH * 32 * 32,
        {"down": (8, 3, 3, 3), "middle": (16, 8, 3, 3), "up": (_CLASSES, 24, 3, 3)},
    ),
    "transformer": (
        transformer,
        (_BATCH, _TOKENS, _WIDTH),
        _BATCH * _TOKENS,
        {
            "query": _SQUARE,
            "key": _SQUARE,
            "value": _SQUARE,
            "expand": (_WIDTH, 64),
            "contract": (64, _WIDTH),
            "classes": (_WIDTH, _CLASSES),
        },
    ),
}


def data(name: str) -> tuple[Array, Array, dict[str, Array]]:
    """The same inputs, labels and first weights on every device."""
    _, shape, labels, weights = MODELS[name]
    random = np.random.RandomState(0)

    def draw(shape: Shape, fan_in: int = 1) -> Array:
        return (random.randn(*shape) / fan_in**0.5).astype("float32")

    first = {n: draw(s, int(np.prod(s[1:])) if len(s) == 4 else s[0]) for n, s in weights.items()}
    return draw(shape), random.randint(0, _CLASSES, labels).astype("int64"), first
