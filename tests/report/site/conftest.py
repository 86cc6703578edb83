"""A site from made-up results, opened from a file in headless Chromium."""

import os
import shutil

import pytest
from records import result, save
from selenium import webdriver
from support import Project, wheel_bytes

from harness.wheels.inspection import inspect_wheel

NASTY = '=1+1|<img src=x onerror="alert(1)">]]></script>\x1b[31m*&amp;'


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "sub path"
    folder.mkdir()
    project = Project(folder, folder / "cache")
    wheels = {}
    for version, ops in (("1.0", "[add.Tensor]"), ("1.1", "[add.Tensor, gelu]")):
        path = folder / f"plug-{version}-py3-none-any.whl"
        path.write_bytes(
            wheel_bytes("plug", version, files={"p/npu_native_functions.yaml": f"supported: {ops}"})
        )
        wheels[version] = inspect_wheel(path, path.name)

    def ascend(status, cann, chip, arch="x86_64", version=None, **more):
        wheel = version and {"name": "w.whl", "sha256": version, "size": 1, "path": "w.whl"}
        return result(
            status,
            axes={"cann": cann, "arch": arch, "chip": chip},
            target="npu",
            wheel=wheel,
            **more,
        )

    ops = {"add float32": "native", "add float16": "native", "relu float32": "native"}
    log = "cells/npu-8.10-x86_64-310p/logs/build.log"
    steady = [
        ascend("verified", "8.10", "910", ops=ops | {"add float16": "fallback"}, device="ascend"),
        ascend(
            "failed",
            "8.10",
            "310p",
            reason=NASTY,
            excerpt=[NASTY],
            logs={"build": log},
            command="cann-matrix run",
        ),
        ascend("inspected", "8.9", "910", version="1.0"),
        ascend("inspected", "8.9", "910b", "aarch64", version="1.1"),
        result(ops=ops, target="ref", axes={"arch": "x86_64", "note": NASTY}, id="ref-a"),
        result(
            ops={f"{NASTY.replace(' ', '')} float32": "native"},
            target="ref",
            axes={"arch": "x86_64", "note": "b"},
            id="ref-b",
        ),
    ]
    project.write(f"in/{log}", NASTY)
    for tonight in (
        ascend("verified", "8.10", "910b", ops=ops, device="ascend"),
        ascend("error", "8.10", "910b", reason="no runner"),
    ):
        save(folder / "in/results.json", *steady, tonight, wheels=wheels)
        project.cli("merge", "in")
    project.cli("report", "--site", "site")
    project.site, project.nasty = folder / "site", NASTY
    return project


@pytest.fixture(scope="session")
def chromium():
    driver = shutil.which("chromedriver")
    if not driver:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "install chromium and chromium-driver"
        )
    options = webdriver.ChromeOptions()
    # No name resolves, so that neither the page nor the browser can reach anything.
    for flag in (
        "--headless=new",
        "--no-sandbox",
        "--lang=en-US",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def browser(chromium, published):
    chromium.set_window_size(1280, 900)
    chromium.visit = lambda page: chromium.get(f"{published.site.as_uri()}/{page}")
    chromium.one = lambda selector: chromium.find_element("css selector", selector)
    chromium.texts = lambda selector: [
        e.text for e in chromium.find_elements("css selector", selector) if e.is_displayed()
    ]
    yield chromium
    chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chromium.execute_script("localStorage.clear()")
    assert chromium.get_log("browser") == []
