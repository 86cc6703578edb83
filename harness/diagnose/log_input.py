"""From files and streams to blocks of text, in bounded memory."""

from __future__ import annotations

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

from harness.config.characters import SPACES, ZERO_WIDTH
from harness.decoding import decode_gbk_lines, decode_pieces

_BLOCK = 1 << 17
_LONGEST_LINE = 1 << 12  # A longer line may be cut at the end of a block.
_GZIP = b"\x1f\x8b\x08"
_COLOUR = re.compile(r"(?:\x1b|\\x1b|\\u001b|\\033|\u241b)\[[0-9;?]{0,20}[A-Za-z]")
_CONTROL = re.compile(r"\x00+|[\x01-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_ODD_SPACE = re.compile(f"[{SPACES}]")
_ZERO_WIDTH = re.compile(f"[{ZERO_WIDTH}]")
_MOST_CONTROL = 0.04  # Of random bytes, about 10% are control characters.


class LogError(Exception):
    """An input is no log, or only its first part could be read. The text follows its name."""


def files_under(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """List the files of a folder and its subfolders, by name. Pipes and devices are left out."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders.sort()
        for name in sorted(names):
            path = os.path.join(parent, name)
            if os.path.isfile(path) or not os.path.exists(path):
                yield path


def text_blocks(stream: IO[bytes]) -> Iterator[str]:
    """Decode a log, which may be compressed, and remove its colour codes. Raises LogError.

    The blocks do not overlap, and each ends at the end of a line unless that line is very long.
    Lines end in LF. A CR remains only where a progress bar redraws a line.
    No-break and full-width spaces, which a copy from a web page has, become ASCII spaces.
    """
    has_text = has_zeros = has_line_feeds = False
    for block in _whole_lines(_decoded(stream)):
        if not has_text:
            has_zeros = has_zeros or "\0" in block
            if sample := block.replace("\0", "").strip():
                if len(_CONTROL.findall(block.strip("\0"))) > len(sample) * _MOST_CONTROL:
                    raise LogError("is binary, not a text log")
                has_text = True
        has_line_feeds = has_line_feeds or "\n" in block
        text = decode_gbk_lines(block).replace("\0", "")
        if not text.isascii():
            text = _ODD_SPACE.sub(" ", _ZERO_WIDTH.sub("", text))
        text = text.replace("\r\n" if has_line_feeds else "\r", "\n")
        if any(mark in text for mark in "\x1b\\\u241b"):
            text = _COLOUR.sub("", text)
        yield text
    if not has_text:
        raise LogError("is binary, not a text log" if has_zeros else "is empty")


def _decoded(stream: IO[bytes]) -> Iterator[str]:
    """Yield pieces of text of any size. Bytes that are not UTF-8 are kept as surrogates."""
    buffered = io.BufferedReader(cast(Any, stream), _BLOCK)
    try:
        is_compressed = buffered.peek().startswith(_GZIP)
        source = gzip.GzipFile(fileobj=buffered) if is_compressed else buffered
        yield from decode_pieces(iter(lambda: source.read1(_BLOCK), b""))
    except EOFError:
        raise LogError("is a truncated gzip file; only the part before the cut was read") from None
    except (gzip.BadGzipFile, zlib.error):
        raise LogError("is a damaged gzip file; only the part before the damage was read") from None
    except OSError as error:
        raise LogError(f"cannot be read: {error.strerror}") from None
    finally:
        buffered.detach()  # The caller closes the stream.


def _whole_lines(pieces: Iterator[str]) -> Iterator[str]:
    """Join pieces into blocks. What came before an error is yielded before it is raised."""
    pending = io.StringIO(newline="")
    try:
        for piece in pieces:
            pending.write(piece)
            if pending.tell() >= _BLOCK:
                text = pending.getvalue()
                start = len(text) - _LONGEST_LINE
                # A CR at the very end may be the first half of a CR LF.
                end = text.rfind("\n", start) + 1 or text.rfind("\r", start, -1) + 1 or len(text)
                yield text[:end]
                pending = io.StringIO(newline="")
                pending.write(text[end:])
    except LogError:
        yield pending.getvalue()
        raise
    yield pending.getvalue()
