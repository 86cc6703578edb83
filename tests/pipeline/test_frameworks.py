"""Frameworks as data, stacks of wheels, and the choice of a wheel."""

import subprocess
import sysconfig

import pytest
import standin
from memory import native_wheel
from packaging.tags import parse_tag
from support import wheel_bytes

from harness.catalog.load import load_catalog
from harness.payload.probes import linker
from harness.wheels.compatibility import python_fits, tag_rank

pytestmark = pytest.mark.rules

CELL = "target: ready, cann: 8.5.0, chip: 910b, python: '3.11'"


@pytest.mark.parametrize(
    ("tag", "python", "fits"),
    [
        ("cp39-none-any", "3.11", False),
        ("cp311-none-any", "3.11", True),
        ("py39-none-any", "3.11", True),
        ("py312-none-any", "3.11", False),
        ("py2.py3-none-any", "3.11", True),
        ("cp39-abi3-manylinux_2_28_x86_64", "3.11", True),
        ("cp39-cp39-linux_x86_64", "3.11", False),
        ("cp37-cp37m-manylinux1_x86_64", "3.7", True),
        ("cp313-cp313t-manylinux_2_28_x86_64", "3.13", False),
        ("cp311-cp311-musllinux_1_2_x86_64", "3.11", False),
        ("cp311-cp311-manylinux2014_aarch64", "", False),
        ("cp39-cp39-linux_x86_64", "", True),
        ("pp310-pypy310_pp73-linux_x86_64", "", False),
    ],
)
def test_tags(tag, python, fits):
    assert (tag_rank(parse_tag(tag), "x86_64", python) is not None) == fits


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [
        (None, True),
        (">=3.11.4", True),
        (">=3.9,<3.11", False),
        (">=3.12", False),
        (">=3.6.*", True),
    ],
)
def test_requires_python(wanted, fits):
    assert python_fits(wanted, "3.11") == fits


def publish(lab, version, tag, requires_python=""):
    name = f"mindspore-{version}-{tag}.whl"
    lab.site.publish(name, wheel_bytes("mindspore", version, tag))
    if requires_python:
        page = lab.site.pages["/simple/mindspore/"]
        marked = f' data-requires-python="{requires_python}">{name}'.encode()
        lab.site.pages["/simple/mindspore/"] = page.replace(f">{name}".encode(), marked)


def test_the_wheel_is_the_one_that_pip_would_take(lab):
    for tag in ("cp39-none-any", "cp311-none-any", "cp311-cp311-manylinux_2_28_x86_64"):
        publish(lab, "2.7.1", tag)
    publish(lab, "2.8.0", "py3-none-any", "&lt;3.11")
    lab.project.matrix("""
        matrix: {target: m, arch: [x86, arm], cann: 8.5.0, chip: 910b, python: ["3.11", "3.12"]}
        targets: {m: {framework: mindspore, wheel: mindspore}}
        """)
    found = [(cell.status, cell.wheel and cell.wheel.name[16:-4]) for cell in lab.run()]
    assert found == [
        ("inspected", "cp311-cp311-manylinux_2_28_x86_64"),
        ("unsupported", None),
        ("inspected", "cp311-none-any"),
        ("unsupported", None),
    ]


def test_a_local_wheel_for_another_python_is_not_inspected(lab):
    (lab.project.path / "a-1.0-cp39-none-any.whl").write_bytes(wheel_bytes("a"))
    lab.matrix(CELL, ready="wheel: a-1.0-cp39-none-any.whl")
    assert (lab.one().status, "not tagged for Python 3.11" in lab.one().reason) == ("failed", True)


@pytest.mark.parametrize("framework", ["mindspore", "onnxruntime"])
def test_a_framework_with_no_adapter_is_planned_inspected_and_linked(lab, framework):
    publish(lab, "2.7.1", "py3-none-any")
    lab.matrix(
        f"{CELL}, {framework}: 2.7.1",
        ready=f"framework: {framework}, wheel: 'mindspore==${{{{ {framework} }}}}'",
    )
    cell = lab.one()
    assert (cell.status, cell.install[-1]) == ("inspected", "pip install mindspore==2.7.1")
    cell = lab.one(without_cards=True)
    assert (cell.status, cell.probes, lab.software.calls) == ("built", {}, {"link": 1})
    assert f"no adapter to probe {framework}" in cell.reason


def test_a_users_catalog_adds_a_framework(lab):
    lab.site.publish("my_torch-1.5-py3-none-any.whl", wheel_bytes("my_torch", "1.5"))
    lab.project.write(
        "catalog.yaml", "frameworks: {fork: {package: my-torch, adapter: torch, source: ours}}"
    )
    lab.matrix(
        "target: [ready, bare], fork: 1.5",
        "settings: {catalog: catalog.yaml}",
        ready="framework: fork",
    )
    own, other = lab.run()
    assert (own.status, own.packages, other.id) == ("verified", {"my-torch": "1.5"}, "bare-x86_64")
    lab.run("target=ready", fresh=True)
    assert lab.software.requests["ops"]["framework"] == "torch"


@pytest.mark.parametrize(
    ("target", "axis", "message"),
    [
        ("framework: pytorch", "", "did you mean 'torch'?"),
        ("framework: padle", "", "did you mean 'paddle'?"),
        ("framework: 'a; b'", "", "is not a framework"),
        ("framework: mindspore", "mindspore: newest", "'newest' is not a version"),
        ("framework: torch, addons: 'a b'", "", "addons: 'a b' is not a requirement"),
    ],
)
def test_mistakes(mistakes, target, axis, message):
    found = mistakes(f"matrix: {{target: t, {axis}}}\ntargets: {{t: {{wheel: w, {target}}}}}")
    assert [line[:2] for line in found if message in line] == ["2:"]


def test_an_add_on_is_inspected_linked_and_recorded_with_the_plugin(lab):
    lab.site.publish("top-1.0-py3-none-linux_x86_64.whl", native_wheel("top", ["mine==1.0"]))
    lab.matrix(CELL, ready="addons: top==1.0")
    cell = lab.one(without_cards=True)
    assert (cell.status, cell.link["checked"]) == ("built", ["mine.so", "top.so"])
    assert [lab.last.results.wheels[wheel.sha256].name for wheel in cell.wheels] == ["mine", "top"]
    assert (lab.out / cell.addons[0].path).is_file()
    assert cell.install[-2].endswith(".whl top==1.0")


def test_an_extension_is_probed_on_top_of_the_paired_torch_npu(lab):
    for name, version in (("torch", "2.9.0"), ("torch", "2.9.0+cpu"), ("torch_npu", "2.9.0")):
        lab.site.publish(f"{name}-{version}-py3-none-any.whl", wheel_bytes(name, version))
    lab.on_cards([3400])
    lab.software.cann = "8.5.0"
    lab.project.write("own.yaml", "frameworks: {torch: {plugin: {indexes: []}, source: a mirror}}")
    removed = [*standin.EVERYTHING, "expecttest"]
    lab.matrix(
        CELL, "settings: {catalog: own.yaml}", ready=f"framework: torch, pip: {{remove: {removed}}}"
    )
    cell = lab.one()
    assert (cell.status, cell.packages) == (
        "verified",
        {"torch": "2.9.0+cpu", "torch-npu": "2.9.0"},
    )
    assert lab.software.requests["verify"]["imports"] == ["torch_npu"]


@pytest.mark.parametrize(("flags", "missing"), [(["-ltorch_npu"], []), ([], ["npu_stream"])])
def test_an_extension_finds_the_library_of_torch_npu_if_it_links_it(
    tmp_path, monkeypatch, flags, missing
):
    folder = tmp_path / "torch_npu/lib"
    folder.mkdir(parents=True)
    for file, code, more in (
        (folder / "libtorch_npu.so", "void npu_stream(void) {}", []),
        (tmp_path / "ops.abi3.so", "void npu_stream(void); void op(void) { npu_stream(); }", flags),
    ):
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", file, "-L", folder, *more]
        subprocess.run(command, input=code, text=True, check=True)
    monkeypatch.setattr(sysconfig, "get_paths", lambda: {"platlib": str(tmp_path)})
    record = linker.check({"libraries": ["ops.abi3.so"], **dict(load_catalog().framework("torch"))})
    assert (record["missing_libraries"], record["missing_symbols"]) == ([], missing)
