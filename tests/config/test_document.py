"""Reading the file: encodings, limits, and the report of mistakes."""

import codecs
import json

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import ROOT

from harness.cli.schema import schema_text
from harness.errors import InputError
from harness.files import DATA
from harness.plan.plan import make_plan

CLEAN = "# 矩阵\nmatrix:\n  target: reference\n  arch: [x86, arm]\n  paddle: 3.10\n"
FULL = """\
x-release: &release {CMAKE_BUILD_TYPE: Release}
matrix:
  - {target: [reference, mine], arch: x86, paddle: [3.2.2, 3.3.1], exclude: {paddle: 3.2.2}}
targets:
  mine:
    framework: paddle
    source: {path: src}
    build: cmake
    axes: {size: [small, large], level: 3, kind: {values: [a, b], default: a}}
    cmake: [{set: *release}, {when: {paddle: ">=3.3"}, set: {NEW: ON}}]
    env: {A: 1}
    apt: [git, {install: [gdb], for: build}]
    pip: numpy<2
    make: [V=1]
    timeout: {build: 2h}
    probes: {ops: {dtypes: float32, tolerances: {float32: 0.01}}}
probes: [verify, ops]
settings: {timeout: 20m, memory: 4g, network: bridge}
"""


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("gbk"),
        f"---\n{CLEAN}...\n".encode(),
        CLEAN.replace("\n", "  \n").rstrip().encode(),
    ],
    ids=range(10),
)
def test_saved_forms_read_like_a_clean_file(tmp_path, data):
    (tmp_path / "m.yaml").write_bytes(data)
    assert [job.id for job in make_plan(tmp_path / "m.yaml").jobs] == [
        "reference-x86_64-paddle3.10-train",
        "reference-aarch64-paddle3.10-train",
    ]


def test_a_value_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "m.yaml").write_bytes(f"{CLEAN}  note: 测试\n".encode("gbk"))
    with pytest.raises(InputError, match=r"m.yaml:6: .* save the file as UTF-8"):
        make_plan(tmp_path / "m.yaml")


def test_every_mistake_is_reported_at_once_with_its_line(mistakes):
    found = mistakes("""\
        matrix:
          target: [refrence, mine]
          arhc: [x86]
          chip: [910b, 920]
          chip: [310]
        targets:
          mine:
            framework: padle
            sorce: src
            cmake:
              - when: {cann: ">=eight"}
                sett: {A: b}
            pip: [numpy 2]
            timeout: soon
        setings: {}
        """)
    expected = [
        (2, "did you mean 'reference'?"),
        (3, "did you mean 'arch'?"),
        (4, "unknown chip '920'"),
        (5, "duplicate key 'chip', first used on line 4"),
        (8, "did you mean 'paddle'?"),
        (9, "did you mean 'source'?"),
        (11, "'eight' is not a CANN version"),
        (12, "did you mean 'set'?"),
        (13, "'numpy 2' is not a requirement"),
        (14, "'soon' is not a length of time"),
        (15, "did you mean 'settings'?"),
    ]
    assert len(found) == len(expected), found
    for message, (line, text) in zip(found, expected, strict=True):
        assert message.startswith(f"{line}: ")
        assert text in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: there is no matrix"),
        ("- a", "1: expected a mapping"),
        ("matrix:\n\ttarget: reference", "indent with spaces"),
        ("```yaml\nmatrix: {target: reference}\n```", "remove the Markdown fence"),
        ("matrix:\n  target: reference\n  arch:\xa0x86\n  paddle: 3.3.1", "a no-break space"),
        ("matrix:\n  cann: >=8.0", "put quotes around"),
        ("matrix: {target: reference}\n---\nmatrix: {}", "3: a second YAML document"),
        ("matrix: &a {target: *a}", "does not refer to a complete anchor"),
        ("matrix: !!python/object:os.system {target: reference}", "as a tag"),
        ("matrix:\n  target: reference\n  arch: x86, arm", "write a list as [a, b]"),
        ("matrix:\n  target: reference\n  arch: []", "3: arch: there are no values"),
        ("matrix: {arch: x86}", "no `target`"),
        ("format: 2\nmatrix: {target: reference}", "reads format 1"),
        ("matrix: {target: reference, profile: trian}", "did you mean 'train'?"),
        ("matrix: {target: reference}\nprobes: [opps]", "did you mean 'ops'?"),
        ("matrix:\n  target: reference\n  targets: {a: {}}", "belongs at the top level"),
        ("matrix: " + "[" * 100_000, "limit of 32 levels"),
        ("#" * (3 << 20), "limit of 2 MiB"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 20)),
            "limit of 500,000 values",
        ),
        (
            "matrix:\n  target: reference\n"
            + "".join(f"  n{n}: [a, b, c, d]\n" for n in range(20)),
            "1,099,511,627,776 cells before exclusions, over the limit of 100,000",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_name_their_cause(mistakes, text, message):
    assert message in "\n".join(mistakes(text))


def test_credentials_in_the_file_are_refused_and_not_repeated(mistakes):
    (found,) = mistakes(
        "matrix: {target: reference}\ntargets: {reference: {indexes: "
        "'https://me:hunter2@example.test/'}}"
    )
    assert "holds credentials" in found
    assert "hunter2" not in found


def test_anchors_and_merges(plan):
    jobs = plan("""\
        x-a: &a {target: reference, arch: x86, profile: infer}
        x-b: &b {arch: arm, paddle: 3.2.2}
        matrix:
          - {profile: train, <<: [*a, *b]}
          - *a
        """).jobs
    assert [job.id for job in jobs] == [
        "reference-x86_64-paddle3.2.2-train",
        "reference-x86_64-paddle3.3.1-infer",
    ]


WORDS = st.sampled_from(
    "matrix targets settings probes target reference mine arch x86 cann 8.0.RC3 chip "
    "include exclude "
    "framework paddle source git ref cmake env apt pip when set install axes values default "
    "extends "
    "wheel image timeout ops verify >=1 ${{x}} << build command unsupported".split()
)
TREES = st.recursive(
    st.none() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def _slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from _slots(node[key])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.randoms(use_true_random=False), TREES, st.none() | WORDS)
def test_any_damage_gives_a_plan_or_a_message(plan, random, tree, new_key):
    document = yaml.safe_load(FULL)
    node, key = random.choice(list(_slots(document)))
    node[new_key if new_key and isinstance(node, dict) else key] = tree
    try:
        jobs = plan(yaml.safe_dump(document)).jobs
    except InputError as error:
        assert "matrix.yaml:" in str(error)  # noqa: PT017
    else:
        assert len({job.id for job in jobs}) == len(jobs)


def test_the_published_schema_is_current_and_agrees_with_the_reader(plan):
    assert (ROOT / "docs/matrix.schema.json").read_text() == schema_text()
    validator = jsonschema.Draft202012Validator(json.loads(schema_text()))
    validator.check_schema(validator.schema)
    assert len(plan(FULL).jobs) == 2
    for text in (FULL, (DATA / "starter.yaml").read_text(), (ROOT / "matrix.yaml").read_text()):
        validator.validate(yaml.safe_load(text))
    validator.validate({"matrix": [], **yaml.safe_load((DATA / "targets.yaml").read_text())})
    for slip in ("framework:", "dtypes"):
        assert not validator.is_valid(yaml.safe_load(FULL.replace(slip, f"z{slip}")))
