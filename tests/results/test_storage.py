"""Results files are read and written in pieces, with the same result as in one."""

import io
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import result, save

from harness.results import json_stream
from harness.results.record import Results
from harness.results.storage import json_pieces, read_results

SCALARS = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=6)


def read(text):
    with mock.patch.object(json_stream, "_CHUNK", 3):
        return json_stream.read_object(io.StringIO(text), "cells", lambda _, item: item)


@given(st.lists(VALUES, max_size=3), VALUES, st.sampled_from([None, 1]), st.integers(0, 200))
def test_any_object_is_read_as_json_reads_it_and_a_cut_one_is_refused(cells, other, indent, cut):
    text = json.dumps({"a": other, "cells": cells, "z": other}, indent=indent)
    assert read(text) == json.loads(text)
    with pytest.raises(json_stream.NotJsonError) as raised:
        read(part := text[: cut % len(text)])
    assert raised.value.line == part.count("\n") + 1


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("count", [0, 2])
def test_the_pieces_are_the_whole(indent, count):
    results = Results(cells=[result(reason='"cells": []\n')] * count, extra={"cells": []})
    assert "".join(json_pieces(results, indent)) == results.model_dump_json(indent=indent) + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_equal_cases_are_held_once(tmp_path, encoding):
    cells = (result(ops={"add float32": "native"}, id=name, reason="\u9519") for name in "ab")
    path = save(tmp_path / "results.json", *cells)
    path.write_bytes(path.read_text().encode(encoding))
    one, other = read_results(path).cells
    assert (one.cases[0] is other.cases[0], one.reason) == (True, "\u9519")
