"""A project with no framework, from its source to collected wheels, on the stand-in for CANN."""

import json
import subprocess

import pytest
import standin

pytestmark = pytest.mark.docker

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(chip C)
        add_library(chip SHARED chip.c)
        target_link_libraries(chip PRIVATE $ENV{ASCEND_HOME_PATH}/lib64/libascendcl.so)
        target_compile_definitions(chip PRIVATE SOC="$ENV{SOC_VERSION}")
        install(TARGETS chip DESTINATION chip)
        install(FILES chip/__init__.py DESTINATION chip)
        """,
    "pyproject.toml": '[project]\nname = "chip"\nversion = "1.2"',
    "chip.c": """
        int aclInit(const char *);
        int start(void) { return aclInit(0); }
        const char *built_for(void) { return SOC; }
        """,
    "chip/__init__.py": """
        import ctypes, os
        library = ctypes.CDLL(f"{__path__[0]}/libchip.so")
        library.built_for.restype = ctypes.c_char_p
        if os.environ["KIND"] == "unimportable":
            import absent
        if os.environ["KIND"] == "eager" and library.start():
            raise RuntimeError("there is no device")
        """,
    # The stand-in's aclInit fails with no driver, so a 0 comes from the recording runtime.
    "tests/test_chip.py": """
        import os, chip
        def test_start():
            assert (os.environ["CANN_MATRIX_RUNTIME"], chip.library.start()) == ("recording", 0)
            assert chip.library.built_for().decode().lower() == os.environ["CANN_MATRIX_SOC"].lower()
        def test_kind():
            assert os.environ["KIND"] != "failing"
        """,
}


def test_only_tested_wheels_pass_the_gate_and_are_collected(ascend):
    target = {
        "source": "src",
        "env": {"KIND": "${{ kind }}"},
        "pip": {"remove": standin.EVERYTHING},
        "test": {"command": "python -m pytest tests", "requires": "pytest"},
    }
    project = ascend(target=json.dumps(target), axes=", kind: [good, eager, unimportable, failing]")
    for name, text in PROJECT.items():
        project.write(f"src/{name}", text)
    release = ("--require", "built", "--wheel-dir", "wheelhouse", "--accept-cann-licence")
    cells = {cell["axes"]["kind"]: cell for cell in project.run(*release, code=1).values()}
    assert [cell["status"] for cell in cells.values()] == ["built", "built", "failed", "failed"]
    assert "tests passed on the recording runtime (2 passed)" in cells["good"]["reason"]
    assert "RuntimeError: there is no device" in " ".join(cells["eager"]["warnings"])
    assert (
        "imported: ModuleNotFoundError: No module named 'absent'" in cells["unimportable"]["reason"]
    )
    assert "test_chip.py::test_kind" in cells["failing"]["reason"]
    assert not (project.path / "wheelhouse").exists()

    project.run(*release, "--select", "kind=good")
    folder = project.path / "wheelhouse"
    (wheel,) = folder.glob("chip-1.2-0cann8.5.0_910b*-manylinux*.whl")
    assert (folder / "SHA256SUMS").read_text().split()[0] == cells["good"]["wheel"]["sha256"]
    assert wheel.name in subprocess.check_output(
        ["sha256sum", "-c", "SHA256SUMS"], cwd=folder, text=True
    )
