"""--wheel-dir: which wheels are collected, under which names, and what happens to other files."""

import functools
import subprocess
import sys

import pytest
from built_wheels import built, stored_wheel
from records import save

from harness.errors import InputError
from harness.pipeline.collect import check_wheel_dir, collect_wheels
from harness.results.releases import release_name

FOR_910B = "aclinfo-1.2.0-0cann8.5.0_910b-py3-none-any.whl"
FOR_310P = "aclinfo-1.2.0-0cann8.5.0_310p-py3-none-any.whl"
TOOLKIT = {"kind": "recording", "cann": "8.5.0", "headers": "torch_npu"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reports"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "wheel house"


@pytest.fixture
def cell(out):
    return functools.partial(built, out)


@pytest.fixture
def collect(out, folder):
    return lambda *cells: collect_wheels(cells, out, folder)


def wheels_in(folder):
    return sorted(path.name for path in folder.glob("*.whl"))


def checked(folder):
    """The names that sha256sum finds to be right."""
    command = ["sha256sum", "--strict", "-c", "SHA256SUMS"]
    text = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return [line.rpartition(": ")[0] for line in text.splitlines()]


def test_only_the_passing_source_builds_are_collected_byte_for_byte(cell, collect, out, folder):
    first, second = cell(), cell("310p", status="verified")
    first.addons = [stored_wheel(out, first.id, "", "addon-1-py3-none-any.whl")]
    others = [cell(s, status=s) for s in ("failed", "degraded", "error", "inspected", "not-run")]
    collection = collect(first, second, *others, cell("vendor", build=""), cell("c", names=[]))
    assert collection.files == [folder / FOR_310P, folder / FOR_910B]
    assert collection.refused == {}
    assert wheels_in(folder) == checked(folder) == [FOR_310P, FOR_910B]
    assert (folder / FOR_910B).read_bytes() == (out / first.wheel.path).read_bytes()
    assert not (folder / FOR_910B).samefile(out / first.wheel.path)
    assert collection.describe().splitlines()[1:] == [f"  {FOR_310P}", f"  {FOR_910B}"]


@pytest.mark.parametrize(
    ("build", "label", "name", "expected"),
    [
        ("aclinfo-cann8.5.0-x86_64-910b", "build", "a-1-p-b-c", "a-1-0cann8.5.0_910b-p-b-c"),
        ("aclinfo-x86_64-910b", "build", "a-1-p-b-c", "a-1-0_910b-p-b-c"),
        ("aclinfo-x86_64-910b", "build", "a-1-7rc-p-b-c", "a-1-7rc_910b-p-b-c"),
        ("aclinfo-x86_64-mode_a-b", "build", "a-1+g1-p-b-c", "a-1+g1-0mode_a_b-p-b-c"),
        ("aclinfo-x86_64", "build", "a-1-p-b-c", "a-1-p-b-c"),
        ("aclinfo-x86_64.1", "build", "a-1-p-b-c", "a-1-0_1-p-b-c"),
        ("aclinfo", "build", "a-1-7-p-b-c", "a-1-7-p-b-c"),
        ("aclinfo-910b", "local", "a-1+910b-p-b-c", "a-1+910b-p-b-c"),
        ("aclinfo-910b", "variant", "a-1-p-b-c-910b", "a-1-p-b-c-910b"),
        ("aclinfo-910b", "none", "a-1-p-b-c", "a-1-p-b-c"),
    ],
)
def test_the_name_of_a_collected_wheel(cell, build, label, name, expected):
    made = cell(build=build, label=label, names=[f"{name}.whl"])
    assert release_name(made, made.wheel) == f"{expected}.whl"


@pytest.mark.parametrize("installer", [["pip"], ["uv", "pip"]], ids=["pip", "uv"])
def test_a_renamed_wheel_installs(cell, collect, tmp_path, installer):
    (path,) = collect(cell(content="for 910b")).files
    options = ["--no-index", "--no-cache-dir", "--target", tmp_path / "installed"]
    options += ["--python", sys.executable] if "uv" in installer else []
    subprocess.run([sys.executable, "-m", *installer, "install", "-q", *options, path], check=True)
    assert (tmp_path / "installed/aclinfo.py").read_text() == "BUILD = 'for 910b'\n"


def test_a_wheel_that_is_not_for_release_is_refused_with_its_reason(cell, collect, folder):
    cells = cell(not_for_release="no repair"), cell("310p", status="traced", built_against=TOOLKIT)
    collection = collect(*cells, cell("a3", status="failed", not_for_release="no repair"))
    assert list(collection.refused) == [c.id for c in cells]
    assert "Not collected: no repair" in collection.describe()
    assert "recording toolkit" in collection.refused[cells[1].id]
    assert collection.files == wheels_in(folder) == []
    assert not (folder / "SHA256SUMS").exists()


@pytest.mark.parametrize("harm", ["missing", "changed", "outside", "named"])
def test_a_cell_with_a_wheel_that_is_not_the_recorded_one_gives_none(cell, collect, out, harm):
    made = cell(names=["a-1-py3-none-any.whl", "b-1-py3-none-any.whl"])
    wheel = made.more_wheels[0]
    path = out / wheel.path
    if harm == "missing":
        path.unlink()
    elif harm == "changed":
        path.write_bytes(path.read_bytes()[::-1])
    elif harm == "outside":
        wheel.path = path.rename(out / path.name).name
    else:
        wheel.name = f"../{wheel.name}"
    collection = collect(made)
    assert (collection.files, list(collection.refused)) == ([], [made.id])


def test_a_shared_wheel_is_collected_once_and_only_if_no_cell_failed(cell, collect, out, folder):
    shared = functools.partial(cell, build="aclinfo-cann8.5.0-x86_64")
    cells = shared("910b"), shared("310p")
    (out / cells[0].wheel.path).unlink()
    assert collect(*cells).files == [folder / "aclinfo-1.2.0-0cann8.5.0-py3-none-any.whl"]
    for status in ("failed", "degraded"):
        bad = shared("a3", status=status)
        refused = collect(*cells, bad).refused
        assert refused == {c.id: f"the same wheel failed in {bad.id}" for c in cells}
        assert wheels_in(folder) == []


def test_two_files_with_one_name_are_both_refused(cell, collect, folder):
    cells = cell(label="none"), cell("310p", label="none")
    collection = collect(*cells)
    assert list(collection.refused) == [c.id for c in cells]
    assert "`label`" in collection.describe()
    assert wheels_in(folder) == []


def test_an_earlier_runs_wheels_are_moved_aside(cell, collect, folder):
    before = {path.name: path.read_bytes() for path in collect(cell(), cell("310p")).files}
    collection = collect(cell(content="edited"), cell("310p", status="failed"))
    assert wheels_in(folder) == checked(folder) == [FOR_910B]
    assert (folder / FOR_910B).read_bytes() != before[FOR_910B]
    assert {path.name: path.read_bytes() for path in collection.moved} == before
    assert "Moved 2 wheels of an earlier run" in collection.describe()


def test_selections_of_one_source_add_up_and_those_of_another_do_not(cell, collect, out, folder):
    collect(first := cell())
    save(out / "results.json", first, second := cell("310p"))
    assert collect(second).kept == [folder / FOR_910B]
    assert wheels_in(folder) == checked(folder) == [FOR_310P, FOR_910B]
    save(out / "results.json", first, newer := cell("310p", source_tree={"sha256": "2"}))
    collect(newer)
    assert wheels_in(folder) == checked(folder) == [FOR_310P]


def test_the_users_files_stay_and_are_not_listed(cell, collect, folder):
    folder.mkdir()
    theirs = {name: name.encode() for name in ("notes.txt", "x-1-py3-none-any.whl", FOR_910B)}
    for name, content in theirs.items():
        (folder / name).write_bytes(content)
    collection = collect(blocked := cell(), cell("310p"))
    assert {name: (folder / name).read_bytes() for name in theirs} == theirs
    assert (checked(folder), list(collection.refused)) == ([FOR_310P], [blocked.id])
    assert "also holds 2 wheels that SHA256SUMS does not list" in collection.describe()
    assert not (folder / ".cann-matrix").exists(), "the folder may be a part of the source"


def test_a_folder_that_cannot_be_used_is_refused_before_any_work(folder, tmp_path):
    check_wheel_dir(folder / "new")
    assert not folder.exists()
    (tmp_path / "SHA256SUMS").write_text("0  theirs.tar\n")
    (tmp_path / "link").symlink_to("nowhere")
    for path in (tmp_path / "SHA256SUMS", tmp_path / "SHA256SUMS/below", tmp_path / "link"):
        with pytest.raises(InputError, match="is not a folder"):
            check_wheel_dir(path)
    with pytest.raises(InputError, match="left as it is"):
        check_wheel_dir(tmp_path)
