"""The real Ascend templates in the real engine, against the stand-in."""

import hashlib
import io
import json
import re
import shutil
import subprocess
import uuid
import zipfile

import pytest
import standin
from support import containers_of, docker, holds, outcomes, ran, wheel_bytes

pytestmark = pytest.mark.docker

FREE = ("910B3", "OK", 3400)
GO = ("--without-cards", "--accept-cann-licence")


def test_both_installer_layouts_and_a_missing_symbol(ascend, site):
    project = ascend("[8.3.RC1, 8.5.0]")
    for cell in project.run().values():
        assert (cell["status"], "--without-cards" in cell["reason"]) == ("inspected", True)
    for cell in project.run("--without-cards").values():
        assert (cell["status"], "--accept-cann-licence" in cell["reason"]) == ("inspected", True)
    assert site.requests == []

    old, new = project.run(*GO, code=1).values()
    assert (new["status"], new["device"], new["cann"], new["probes"]) == (
        "built",
        "none",
        "8.5.0",
        {},
    )
    assert (old["status"], old["cann"]) == ("failed", "8.3.RC1")
    assert (
        old["reason"]
        == "the wheel does not link against CANN 8.3.RC1: missing symbols aclrtNewCall"
    )
    assert old["causes"][0]["cause"] == "cann-version-mismatch"
    assert "cann-version-mismatch (likely)" in project.last.stderr
    assert len(new["installers"]) == len(old["installers"]) == 3
    # Nothing is fetched twice, and a file whose bytes the cache has by then is not fetched at all.
    distinct = {*new["installers"].values(), *old["installers"].values()}
    assert len(distinct) <= len(site.requests) == len(set(site.requests)) <= 6
    assert all(ran(cell) == [] for cell in project.run(*GO, code=1).values())

    with subprocess.Popen(["docker", "save", new["image"]["id"]], stdout=subprocess.PIPE) as saved:
        layers = subprocess.run(
            ["grep", "-acF", "#" * 1000], stdin=saved.stdout, capture_output=True
        )
    assert layers.stdout == b"0\n"  # No layer holds an installer.
    tags = docker("inspect", "--format", "{{.RepoTags}}", new["image"]["id"])
    (key,) = re.findall(r"stage:cann-(\w+)", tags)
    assert docker("images", "-aq", "--filter", f"label=cann-matrix.transient={key}") == ""


def test_a_missing_library_is_named(ascend, tmp_path):
    project = ascend()
    absent = standin.library(tmp_path / "libhccl.so", "void HcclBarrier() {}")
    files = {
        "paddle_custom_device/libuser.so": standin.library(
            tmp_path / "a.so", "", absent
        ).read_bytes(),
        "extras/libextra.so": standin.library(
            tmp_path / "b.so", "void later(); void f() { later(); }"
        ).read_bytes(),
    }
    (project.path / "user-1.0-py3-none-linux_x86_64.whl").write_bytes(
        wheel_bytes("user", files=files)
    )
    cell = project.run_one(*GO, code=1)
    assert (cell["link"]["missing_libraries"], cell["link"]["missing_symbols"]) == (
        ["libhccl.so"],
        [],
    )
    assert cell["warnings"] == [
        "link: extras/libextra.so: it is loaded only on demand, and lacks later"
    ]


def test_an_official_image_must_hold_the_cells_cann(ascend, site):
    tag = f"cann-matrix/test:{uuid.uuid4().hex}"
    docker("tag", ascend().run_one(*GO)["image"]["id"], tag)
    try:
        site.requests.clear()
        rule = f"images: [{{image: '{tag}', os: debian12, python: 3.11, source: a test}}]"
        right, wrong = (
            ascend("[8.5.0, 8.5.1]", catalog=rule, settings="")
            .run("--without-cards", code=4)
            .values()
        )
        assert (right["status"], right["image"]["base"], site.requests) == ("built", tag, [])
        assert (wrong["status"], wrong["wheel"] is not None) == ("error", True)
        assert "the image has CANN 8.5.0, not 8.5.1" in wrong["reason"]
    finally:
        docker("rmi", tag)


def test_a_large_pull_needs_room_first(ascend, site):
    image = f"{site.url.removeprefix('http://')}/cann:1"
    project = ascend(
        catalog=f"images: [{{image: '{image}', os: debian12, python: 3.11, source: a test}}]",
        settings="",
    )
    project.matrix((project.path / "matrix.yaml").read_text().replace("1g", "9999t"))
    cell = project.run_one("--without-cards", "--pull", "missing")
    assert (cell["status"], "free some" in cell["reason"], site.requests) == ("inspected", True, [])


def test_installers_from_a_folder_or_a_mirror(ascend, canns, site, tmp_path):
    cann = canns["8.5.0"]
    project = ascend(settings="from: installers, accept_licence: yes, installers: here")
    project.write("catalog.yaml", "")
    assert (
        "put the installer Ascend-cann-toolkit_8.5.0"
        in project.run_one("--without-cards")["reason"]
    )
    (project.path / "here").mkdir()
    for name, data in cann.files.items():
        (project.path / "here" / name).write_bytes(data)
        site.pages[f"/mirror/{name}"] = data
    cell = project.run_one("--without-cards")
    assert (cell["status"], cell["installers"], site.requests) == ("built", cann.sums(), [])
    assert "no checksum is known" in cell["warnings"][0]

    project = ascend(settings=f"from: installers, installers: '{site.url}/mirror'")
    project.write("catalog.yaml", "")
    site.pages["/mirror/SHA256SUMS"] = "".join(
        f"{'0' * 64}  {name}\n" for name in cann.files
    ).encode()
    assert "has the wrong checksum" in project.run_one(*GO, code=4)["reason"]


def test_the_wrong_chip_is_never_verified(ascend, tmp_path):
    project = ascend()
    standin.host(tmp_path / "host", {0: ("910B", "OK", 1)})
    assert "this host has only 910;" in project.run_one("--accept-cann-licence")["reason"]
    standin.host(tmp_path / "host", {0: FREE}, inside="310P3")
    cell = project.run_one("--accept-cann-licence", code=4)
    assert (cell["reason"], cell["device"]) == (
        "the container sees 310P3, not the cell's 910b",
        "none",
    )
    standin.host(tmp_path / "host", {0: ("910B3", "Critical", 3400)})
    cell = project.run_one("--accept-cann-licence")
    assert (cell["status"], "davinci0 is in Critical health" in cell["reason"]) == ("built", True)


def test_a_card_is_leased_to_one_run_at_a_time_and_a_stand_in_is_no_evidence(on_cards):
    project = on_cards
    script = (
        "ls /dev/davinci* /usr/local/Ascend/driver; echo $ATB_HOME_PATH; echo $LD_LIBRARY_PATH; "
        "echo ready; read"
    )
    holder = project.start(
        "shell", "t-", "--accept-cann-licence", "-c", script, stdin=subprocess.PIPE
    )
    rival = None
    try:
        said = "".join(
            iter(lambda: ((line := holder.stdout.readline()) != "ready\n" and line) or None, None)
        )
        assert [w for w in said.split() if w.startswith("/dev")] == [
            "/dev/davinci5",
            "/dev/davinci_manager",
        ], holder.communicate()
        assert "atb --cxx_abi=1" in said
        assert "devlib" not in said
        (container,) = containers_of(holder.pid)
        settings = json.loads(docker("inspect", container))[0]["HostConfig"]
        assert (settings["Privileged"], settings["NetworkMode"], len(settings["Devices"])) == (
            False,
            "none",
            4,
        )
        assert all(mount["ReadOnly"] for mount in settings["Mounts"] if mount["Type"] == "bind")

        rival = project.start("run", "--json", "--accept-cann-licence")
        assert any("waiting for a 910b" in line for line in rival.stderr)
        assert containers_of(rival.pid) == []
    finally:
        holder.communicate("\n")
        out, err = rival.communicate() if rival else ("", "")
    assert rival.returncode == 0, err
    (cell,) = json.loads(out)["cells"]
    assert (cell["status"], cell["chips"], cell["driver"]) == ("verified", ["910B3"], "25.5.0")
    assert outcomes(cell) == {("add", "float32"): "native", ("erf", "float32"): "fallback"}
    assert cell["probes"]["verify"]["uses_driver"]
    assert {"scipy", "decorator", "sympy"} < set(cell["packages"])
    assert "Building for Ascend910B1 with 1 jobs" in project.log(cell, "build")
    assert cell["device"] == "reference"
    assert holds(project.path / "reports/support.md", "verified 1/2 native (stand-in)")


def test_a_failed_cell_is_diagnosed_from_canns_own_logs(on_cards):
    (on_cards.path / "plugin/acl.cc").write_text(
        """#include <cstdlib>
        static int started = (std::system(R"(mkdir -p $ASCEND_PROCESS_LOG_PATH/debug/plog && cd $ASCEND_PROCESS_LOG_PATH &&
            echo "[ERROR] TEFUSION(1): No module named 'decorator'" > debug/plog/plog-1.log)"), std::_Exit(255), 0);"""
    )
    cell = on_cards.run_one("--accept-cann-licence", code=1)
    assert (cell["status"], cell["reason"]) == (
        "failed",
        "verify: import: the process exited with status 255",
    )
    assert cell["causes"][0]["cause"] == "missing-python-dependency"
    on_cards.cli("report", "--site", "site")
    assert holds(on_cards.path / f"site/cells/{cell['id']}.html", "pip install attrs")


def test_the_local_engine_uses_the_hosts_cann(ascend, canns, tmp_path):
    project = ascend("[8.3.RC1, 8.5.0]")
    shutil.copytree(canns["8.5.0"].root, tmp_path / "host/usr/local/Ascend", symlinks=True)
    project.write(tmp_path / "host/usr/local/Ascend/atb/set_env.sh", "echo the older ATB is set up")
    only = ("--select", "cann=8.5.0")
    other, same = project.run("--engine", "local", "--without-cards").values()
    assert (other["status"], "this host has CANN 8.5.0" in other["reason"]) == ("inspected", True)
    assert (same["status"], same["link"]["checked"]) == (
        "built",
        ["paddle_custom_device/libuser.so"],
    )
    assert "the older ATB is set up" in project.log(same, "link")
    assert "this CANN has kernels for no chip" in same["warnings"][0]
    assert ran(project.run_one("--engine", "local", "--without-cards", *only)) == []
    (tmp_path / "host/usr/local/Ascend/ascend-toolkit/latest/kernels").touch()
    assert ran(project.run_one("--engine", "local", "--without-cards", *only)) == [
        "cann version",
        "link",
    ]


def test_the_vendors_bundle_is_checked_and_unpacked(ascend, canns, site):
    project, (toolkit, ops, _) = ascend(), canns["8.5.0"].files
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.writestr(f"{toolkit}.cms", "a signature")
        bundle.writestr(toolkit, canns["8.5.0"].files[toolkit])
    folder, name = "/CANN/CANN%208.5.0", toolkit.replace(".run", ".zip")
    site.pages[f"{folder}/{name}"] = buffer.getvalue()
    project.write("catalog.yaml", f"installer_host: {site.url}")
    assert f"{name} has the wrong checksum" in project.run_one(*GO, code=4)["reason"]
    sha256 = hashlib.sha256(buffer.getvalue()).hexdigest()
    project.write("catalog.yaml", f"installer_host: {site.url}\nchecksums: {{{name}: {sha256}}}")
    cell = project.run_one(*GO)
    assert (cell["status"], cell["installers"]) == ("built", canns["8.5.0"].sums())
    assert f"{folder}/{toolkit}" not in site.requests
    # The server has no bundle of this one, so it comes by itself and unchecked.
    assert [toolkit in cell["warnings"][0], ops in cell["warnings"][0]] == [False, True]
