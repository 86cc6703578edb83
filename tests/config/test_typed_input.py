"""Matrix files, catalogs and logs as input methods, web pages and Windows editors produce them."""

import io
import re

import pytest
from support import SHARED, needs_shared

from harness.catalog.load import load_catalog
from harness.config.document import load_document
from harness.config.problems import Problems
from harness.decoding import decode_output
from harness.diagnose.diagnosis import Diagnosis
from harness.diagnose.log_input import text_blocks
from harness.errors import InputError
from harness.matrix.cells import select
from harness.plan.plan import make_plan

CLEAN = """\
matrix:
  target: mine
  arch: x86
  size: [small, large]
  exclude:
    - size: small
targets:
  mine:
    description: 昇腾插件：“快速”，稳定
    framework: paddle
    source: src
    unsupported: [{when: {size: "huge"}, reason: no, source: us}]
    cmake:
      WITH_X: "OFF"
      WITH_Y: OFF # Slow.
    make: [V=1,
      X=2]
"""
SLIPS = {
    " ": "\xa0\u3000\u202f",
    ":": "：",
    ",": "，、",
    '"': "“”",
    "[": "【［",
    "]": "】］",
    "{": "｛",
    "}": "｝",
    "-": "－–",
    "=": "＝",
    "#": "＃",
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"]


@pytest.fixture
def read(tmp_path):
    def load(data):
        path = tmp_path / "m.yaml"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        problems = Problems(path)
        document = load_document(path, problems)
        problems.raise_errors()
        return document

    return load


def _slips():
    for index, character in enumerate(CLEAN):
        for typed in SLIPS.get(character, ""):
            yield index, typed, CLEAN[:index] + typed + CLEAN[index + 1 :]
        if character in "\n:" and "稳定" not in CLEAN[index - 2 : index]:
            for typed in "\xa0\u200b":
                yield index, typed, CLEAN[:index] + typed + CLEAN[index:]


def test_every_slip_gives_the_clean_result_or_names_its_character_and_line(read):
    clean, missed = read(CLEAN), []
    for index, typed, text in _slips():
        line = CLEAN.count("\n", 0, index) + 1
        try:
            outcome = "clean" if read(text) == clean else "misread"
        except InputError as error:
            outcome = str(error)
        if outcome != "clean" and not re.search(rf"yaml:{line}: .*U\+{ord(typed):04X}", outcome):
            missed.append((text.split("\n")[line - 1], outcome))
    assert missed == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("matrix:\n  size: [小，大]", r"2: .* full-width comma \(U\+FF0C\); type ','"),
        ("matrix:\n  size: 【小、大】", r"2: .*U\+3010\); type '\['"),
        ("matrix:\n  note: “a”", r"2: .*U\+201C"),
        ("targets: {note: {cmake: {A: ＯＦＦ}}}", r"1: .*U\+FF2F\); type 'O'"),
        ("targets: {a: {env: {A: “关”}}}", r"1: .*U\+201C"),
        ("targets: {a: {source: “插件”}}", r"1: .*U\+201C"),
        ("x-a: &a “OFF”\ntargets: {a: {cmake: {A: *a}}}", r"1: .*U\+201C"),
        ("matrix:\n  size: [a\n    b，c]", r"3: .*U\+FF0C"),
        ("a:\n  command: |\n    b\n    c\x07", r"4: a control character \(U\+0007\)"),
        ("a:\n  command: |\n    b：c\n  d: [", r"4: not valid YAML"),
    ],
)
def test_a_slip_is_named(read, text, message):
    with pytest.raises(InputError, match=f"m.yaml:{message}"):
        read(text)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("description: {}", "“快速”，稳定：是"),
        ("description: {}", "It’s “fast” — really"),
        ("description: {}", "café at 80 °C"),
        ("description: {}", "Это тест"),
        ("unsupported: [{{source: {}}}]", "“昇腾文档”"),
        ("build: {{command: {}}}", "echo “a，b”"),
        ("source: {}", "./【备份】我的\u3000插件，新"),
        ("wheel: [{{use: {}}}]", "a，b/c（1）.whl"),
        ("env: {{A: {}}}", "你好，世界。"),
        ("cmake: {{A: {}}}", "/opt/cann（1）"),
        ('cmake: {{A: "{}"}}', "“OFF”\xa0"),
        ("axes: {{size: ['{}']}}", "a，b"),
    ],
)
def test_prose_paths_and_quoted_values_keep_their_characters(read, form, value):
    assert repr(value) in repr(read(f"targets:\n  a:\n    {form.format(value)}\n"))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_unicode_encoding_gives_the_same_document(read, encoding):
    assert read(CLEAN.encode(encoding)) == read(CLEAN)


def test_a_comment_may_hold_any_bytes(read):
    comments = [bytes([byte]) for byte in range(256) if byte not in b"\r\n"]
    comments += ["新昇腾".encode("gbk"), "达靠".encode("gbk"), "\x85\u2028\ufeff".encode()]
    for comment in comments:
        assert read(b"# %bc: d\na: b # %b\n" % (comment, comment)) == {"a": "b"}


@pytest.mark.parametrize("word", ["小", "目录", "系统", "64位", "7B模", "测试", "昇腾", "“OFF”"])
def test_a_gbk_value_is_never_read_as_other_letters(read, word):
    with pytest.raises(InputError, match=r"m.yaml:2: .*save the file as UTF-8"):
        read(f"a: b\ndescription: {word}\n".encode("gbk"))


def test_a_gbk_file_gets_one_message(read):
    with pytest.raises(InputError, match=r"^\S+m.yaml:1: [^\n]*save the file as UTF-8$"):
        read("a: 测试\nb: 昇腾\n".encode("gbk"))


def test_a_bom_settles_that_a_file_is_utf_8(read):
    assert read("a: λ".encode("utf-8-sig")) == {"a": "λ"}


def test_line_ends_of_many_carriage_returns(read):
    assert read("a: b\r\r\nc: d" + "\r" * 500_000 + "e: f")["e"].line == 500_002


def test_a_catalog_follows_the_same_rules(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text("unsupported:\n- source: “文档”\n  when: {os: “a”}\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"^\S+c.yaml:3: .*U\+201C"):
        load_catalog(path)


def test_a_quoted_value_that_is_refused_names_its_character(mistakes):
    (found,) = mistakes('matrix: {target: reference, arch: "x86，arm"}')
    assert "U+FF0C" in found


def test_select_names_a_character_that_no_cell_has(plan):
    jobs = plan('matrix: {target: reference, size: ["a，b", c]}').jobs
    assert select(jobs, ["size=a，b"]) == jobs[:1]
    with pytest.raises(InputError, match=r"U\+FF1D"):
        select(jobs, ["size＝c"])


@needs_shared
@pytest.mark.parametrize(
    ("name", "line", "code"),
    [
        ("smart-cmake", 12, "201C"),
        ("nbsp-trailing", 12, "00A0"),
        ("fw-comma-own", 5, "FF0C"),
        ("smart-when", 10, "201C"),
        ("gbk-value-xiao", 5, "0421"),
        ("nbsp-all-indent", 2, "00A0"),
        ("fw-colon-first", 2, "FF1A"),
        ("fw-space-indent", 3, "3000"),
    ],
)
def test_the_reported_files(name, line, code):
    with pytest.raises(InputError, match=rf"yaml:{line}: .*U\+{code}"):
        make_plan(SHARED / f"faults/inputs/{name}.yaml")


LOG = "step 1 错误\nImportError: libhccl.so: cannot open shared object file: No such file\n"


@pytest.mark.parametrize("encoding", [*ENCODINGS, "gb18030"])
def test_logs_and_pastes_are_read_in_every_encoding(encoding):
    data = LOG.encode(encoding)
    assert "".join(text_blocks(io.BytesIO(data))) == decode_output(data) == LOG


def test_a_damaged_or_gbk_line_does_not_spoil_the_others():
    data = bytes(9) + LOG.encode() + b"cut \xe9\n" + "段错误\n".encode("gbk") + LOG.encode()
    assert "".join(text_blocks(io.BytesIO(data))) == f"{LOG}cut \ufffd\n段错误\n{LOG}"


@pytest.mark.parametrize("space", ["\xa0", "\u3000", " \u200b"])
def test_a_log_from_a_web_page_is_diagnosed(space):
    diagnosis = Diagnosis()
    diagnosis.read(io.BytesIO(LOG.replace(" ", space).encode()))
    assert diagnosis.causes()[0].cause == "cann-env-not-sourced"


@pytest.mark.parametrize(
    "option", [("--require", "torch\uff1d\uff1d2.7.1"), ("--driver", "25\uff0e2")]
)
def test_advise_names_a_lookalike(project, option):
    assert "holds a full-width" in project.cli("advise", "--chip", "910b", *option, code=2).stderr
