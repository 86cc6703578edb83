"""From the bytes of a log, which several programs may have written, to text."""

from __future__ import annotations

import codecs
import itertools
import json
import re
from collections.abc import Iterator

import yaml

# PyYAML has its loaders in C only if it was built with libyaml.
TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
"""It reads every value as text."""
TYPED_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_LINE_THAT_IS_NOT_UTF8 = re.compile(r"(?<![^\r\n])[^\r\n\udc80-\udcff]*[\udc80-\udcff][^\r\n]*")


def decode_pieces(chunks: Iterator[bytes]) -> Iterator[str]:
    """Decode a stream. Bytes that are not UTF-8 stay as surrogates, for `decode_gbk_lines`."""
    first = next(chunks, b"")
    # A log that was rotated while in use starts with zeros, which say nothing about its text.
    encoding = json.detect_encoding(first if any(first[:4]) else b"")
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return codecs.iterdecode(itertools.chain([first], chunks), encoding, errors)


def decode_gbk_lines(text: str) -> str:
    """Read the lines that are not UTF-8 as GB 18030, which includes GBK.

    Several programs write to one log, so each line may have another encoding than the last.
    """
    if text.isascii():
        return text
    return _LINE_THAT_IS_NOT_UTF8.sub(
        lambda line: line[0].encode(errors="surrogateescape").decode("gb18030", "replace"), text
    )


def decode_output(data: bytes) -> str:
    """Decode a program's whole output."""
    return decode_gbk_lines("".join(decode_pieces(iter([data]))))
