"""Projects that are built against the recording toolkit, with the real torch-npu's headers."""

import subprocess
import zipfile

import pytest
from support import Project

pytestmark = pytest.mark.docker

CMAKE = """
    cmake_minimum_required(VERSION 3.18)
    project(chip C)
    find_library(ACL ascendcl PATHS /usr/local/Ascend/ascend-toolkit/latest/lib64 REQUIRED)
    add_library(chip SHARED chip.c)
    target_include_directories(chip PRIVATE $ENV{ASCEND_HOME_PATH}/include)
    target_compile_definitions(chip PRIVATE ${KIND})
    target_link_libraries(chip PRIVATE ${ACL})
    set_target_properties(chip PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS chip DESTINATION chip)
    install(FILES __init__.py DESTINATION chip)
    """
CODE = """
    #include <acl/acl.h>
    #ifdef ascendc
    #include <kernel_operator.h>
    #endif
    #ifndef broken
    const char *name(void) { return aclrtGetSocName(); }
    #endif
    """
MODULE = """
    import ctypes
    name = ctypes.CDLL(f"{__path__[0]}/libchip.so").name
    name.restype = ctypes.c_char_p
    """
USE = """
    import os, torch
    x = torch.ones(4, 4).npu()  # With no import of torch_npu, as torch's autoload allows.
    assert (x + x).shape == (4, 4) and os.environ["CANN_MATRIX_RUNTIME"] == "recording"
    """


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache):
    project = Project(tmp_path_factory.mktemp("extensions"), cache)
    for name, text in {"CMakeLists.txt": CMAKE, "chip.c": CODE, "__init__.py": MODULE}.items():
        project.write(f"src/{name}", text)
    project.write("suite/use.py", USE)
    project.matrix("""
        matrix:
          - {target: example-extension, arch: x86, cann: 8.5.0, chip: 310p}
          - {target: plain, arch: x86, cann: 8.5.0, chip: 310p, kind: [good, broken, ascendc, other]}
          - {target: compiled, arch: x86, cann: 8.5.0, chip: 310p, kind: compiled}
        targets:
          example-extension:
            test: {command: python use.py, folder: suite}
          compiled:
            extends: plain
            build: {wheel: false}
            test: python -c "import ctypes; ctypes.CDLL('$BUILD_DIR/libchip.so')['name']()"
          plain:
            test:
              command: python -c 'import chip, six; assert chip.name() == b"Ascend310P3"'
              requires: six
            framework: none
            source: src
            cann: {from: recording}
            cmake:
              - set: {KIND: "${{ kind }}", SOC_VERSION: "${{ soc_version }}"}
              - {when: {kind: other}, set: {SOC_VERSION: Ascend910B1}}
        """)
    cells = project.run(code=1).values()
    project.cells = {cell["axes"].get("kind", "torch"): cell for cell in cells}
    return project


def test_a_cmake_project_builds_and_runs_as_its_chip(built, tmp_path):
    cell = built.cells["good"]
    assert (cell["status"], cell["device"], cell["link"]) == ("traced", "none", None), cell[
        "reason"
    ]
    assert cell["reason"].startswith("on the recording runtime, chip loaded; its tests passed on")
    assert "it was built against the recording toolkit" in cell["not_for_release"]
    assert cell["built_against"]["headers"].startswith("torch_npu-2.9.0-")
    assert cell["install"] == []
    with zipfile.ZipFile(built.path / "reports" / cell["wheel"]["path"]) as wheel:
        library = wheel.extract("chip/libchip.so", tmp_path)
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert ("[libascendcl.so]" in dynamic, "Ascend" in dynamic) == (True, False)
    program = "python -c 'import chip; print(chip.name())'"
    assert "Ascend310P3" in built.cli("shell", cell["id"], "-c", program).stdout
    assert "the wheel has no operator to trace" in built.cli("show", cell["id"]).stdout


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        ("broken", "failed", "undefined symbol: name"),
        ("ascendc", "not-run", "needs Ascend C's compiler"),
        ("other", "failed", "SOC_VERSION is Ascend910B1, which is not a 310p"),
    ],
)
def test_what_does_not_run_says_why(built, kind, status, words):
    cell = built.cells[kind]
    assert (cell["status"], words in cell["reason"]) == (status, True), cell["reason"]


def test_a_torch_extension_is_traced_by_its_own_operators(built):
    cell = built.cells["torch"]
    assert cell["status"] == "traced", cell["reason"]
    cases = {case["dtype"]: case for case in cell["trace"]["cases"]}
    assert {case["op"] for case in cases.values()} == {"example::swiglu"}
    outcomes = [cases[dtype]["outcome"] for dtype in ("float16", "bfloat16", "int32")]
    assert outcomes == ["dispatched", "rejected", "undecided"]
    assert "Mul" in cases["float16"]["calls"]


@pytest.mark.parametrize(
    ("kind", "status"), [("good", "traced"), ("torch", "traced"), ("compiled", "inspected")]
)
def test_their_own_tests_run_on_the_recording_runtime(built, kind, status):
    cell = built.cells[kind]
    (suite,) = cell["tests"]
    assert (cell["status"], suite["status"], suite["device"]) == (status, "passed", "recording")


def test_the_site_shows_what_they_were_built_against(built):
    built.cli("report", "--site", "site")
    page = (built.path / "site/cells" / f"{built.cells['good']['id']}.html").read_text()
    assert "It was built against the recording toolkit" in page
    assert "0/0" not in page + (built.path / "reports/support.md").read_text()
