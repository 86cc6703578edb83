"""The site's pip indexes, with real pip and uv."""

import functools
import html
import http.server
import os
import re
import subprocess
import sys
import threading

import pytest
from built_wheels import built
from pypi_simple import PyPISimple
from records import save
from support import wheel_bytes

from harness.catalog.load import load_catalog
from harness.pipeline.collect import collect_wheels
from harness.report.site import pip_index
from harness.report.site.build import write_site
from harness.report.site.view import make_view
from harness.results.history import History
from harness.results.record import Results
from harness.wheels.inspection import inspect_wheel


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reports"


@pytest.fixture
def cell(out):
    return functools.partial(built, out)


@pytest.fixture
def folder(tmp_path):
    """The site. It is served below a path that needs quoting."""
    return tmp_path / "www" / "o'ur $& site"


@pytest.fixture
def publish(out, folder):
    """Write the site, and return the file names in each index."""

    def write(*cells, wheels=None, **options):
        results = Results(cells=list(cells), wheels=wheels or {})
        view = make_view(results, out, History(out / "history"))
        write_site(view, folder, load_catalog(), **options)
        found = {}
        for page in sorted(folder.glob("simple/*/*/index.html")):
            names = re.findall(r">([^<>]+\.whl)<", page.read_text())
            found.setdefault(page.parents[1].name, []).extend(names)
        return found

    return write


@pytest.fixture
def address(folder):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/o%27ur%20$&%20site/"
        server.shutdown()


@pytest.fixture
def shell(tmp_path, site):
    """Run a script with an empty Python, whose pip has a decoy as its index and its extra index."""
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parents[1]], check=True)
    for version in ("1.2.0-9", "9"):
        decoy = wheel_bytes("aclinfo", version.partition("-")[0], files={"aclinfo.py": "BUILD = 0"})
        site.publish(f"aclinfo-{version}-py3-none-any.whl", decoy)
    site.publish("helper-1-py3-none-any.whl", wheel_bytes("helper", "1"))
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP", "UV"))}
    env |= dict.fromkeys(("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"), f"{site.url}/simple")
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "UV_NO_CONFIG": "1"}
    env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "UV_NO_CACHE": "1", "PIP_QUIET": "1"}
    env |= {"OURS": sys.executable, "EMPTY": str(python)}
    start = 'pip() { "$OURS" -m pip --python "$EMPTY" "$@"; }\n'
    end = '\n"$EMPTY" -B -c "import aclinfo; print(aclinfo.BUILD)"'

    def run(script, cwd=tmp_path):
        command = ["bash", "-c", start + script + end]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    return run


def page_of(folder, cell):
    return (folder / f"cells/{cell.id}.html").read_text(encoding="utf-8")


def script_of(folder, cell):
    return html.unescape(
        re.search(r'(?s)"from-index".*?<pre[^>]*>(.*?)<', page_of(folder, cell))[1]
    )


def test_pip_and_uv_get_each_chips_own_wheel(cell, publish, address, shell):
    variant = cell("310p", label="variant", names=["aclinfo-1.2.0-py3-none-any-310p.whl"])
    first = cell()
    assert publish(first, variant) == {
        "cann8.5.0-310p": ["aclinfo-1.2.0-py3-none-any.whl"],
        "cann8.5.0-910b": ["aclinfo-1.2.0-0cann8.5.0_910b-py3-none-any.whl"],
    }
    pip = "unset PIP_EXTRA_INDEX_URL; pip install --force-reinstall"
    uv = '"$OURS" -m uv pip install --python "$EMPTY" --reinstall'
    for installer in (pip, uv):
        for made in (first, variant):
            index = f"{address}simple/cann8.5.0-{made.axes['chip']}/"
            assert shell(f"{installer} --index-url '{index}' aclinfo") == made.build


def test_the_pages_command_takes_only_dependencies_from_elsewhere(cell, publish, folder, shell):
    made = cell(
        requires=["helper"], names=["aclinfo-1.2.0-py3-none-any.whl", "b_c-2-py3-none-any.whl"]
    )
    publish(made)
    script = script_of(folder, made)
    assert "No module named 'aclinfo'" in shell(script), "away from the site, it installs nothing"
    assert shell(script + '\n"$EMPTY" -c "import helper, b_c" || exit', folder) == made.build


@pytest.mark.browser
def test_the_first_page_leads_to_a_command_with_the_sites_address(
    cell, publish, folder, address, shell, browser
):
    cells = cell(), cell("310p")
    publish(*cells)
    # The browser can reach no server, so it opens the file.
    browser.get((folder / "index.html").as_uri())
    browser.one("a[href='#install']").click()
    assert browser.texts(".indexes h3") == ["Ascend 910B · CANN 8.5.0", "Ascend 310P · CANN 8.5.0"]
    browser.one(".indexes section:last-child li a").click()
    assert "this site's address" not in browser.one("#from-index").text
    assert shell(browser.one("#from-index pre").get_property("textContent")) == cells[1].build
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    browser.refresh()
    assert "this site's address" in browser.one("#from-index").text
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    for hosted, trust in (("https://us.example/a/", ""), ("http://lan:81/", "-host 'lan:81' ")):
        page = folder / f"cells/{cells[0].id}.html"
        moved = page.with_name("moved.html")
        moved.write_text(page.read_text().replace('data-site="../"', f'data-site="{hosted}"'))
        browser.get(moved.as_uri())
        text = browser.one("#from-index pre").text
        assert f"{trust}--find-links '{hosted}simple/cann8.5.0-910b/aclinfo/index.html'" in text
        assert ("--trusted-host" in text) == bool(trust)


def test_an_index_has_what_wheel_dir_collects_with_hashes_and_pythons(
    cell, publish, out, address, tmp_path
):
    good = cell(names=["Acl.Info-1.2.0+local-py3-none-any.whl"])
    others = cell("310p", status="failed"), cell("a3", not_for_release="it was not repaired")
    read = inspect_wheel(out / good.wheel.path, good.wheel.name)
    read.requires_python = '>=3.9,<4"'
    found = publish(good, *others, wheels={good.wheel.sha256: read})
    (path,) = collect_wheels([good, *others], out, tmp_path / "wheels").files
    assert found == {"cann8.5.0-910b": [path.name]}
    with PyPISimple(f"{address}simple/cann8.5.0-910b/") as client:
        assert client.get_index_page().projects == ["acl-info"]
        (package,) = client.get_project_page("acl-info").packages
        assert (package.requires_python, package.digests) == (
            '>=3.9,<4"',
            {"sha256": good.wheel.sha256},
        )
        client.download_package(package, tmp_path / "fetched")
    assert (tmp_path / "fetched").read_bytes() == path.read_bytes()


def test_builds_that_pip_cannot_tell_apart_never_share_an_index(cell, publish, folder):
    torches = [cell(axes={"torch": version}) for version in ("2.8.0", "2.9.0")]
    assert list(publish(*torches)) == ["cann8.5.0-910b-torch2.8.0", "cann8.5.0-910b-torch2.9.0"]
    assert list(publish(torches[1])) == ["cann8.5.0-910b-torch2.9.0"]
    pure = [cell(axes={"python": version}) for version in ("3.10", "3.11")]
    assert list(publish(*pure)) == ["cann8.5.0-910b-py3.10", "cann8.5.0-910b-py3.11"]
    native = [
        cell(axes={"python": python, "arch": arch}, names=[f"a-1-{tag}-{tag}-linux_{arch}.whl"])
        for python, tag in (("3.10", "cp310"), ("3.11", "cp311"))
        for arch in ("x86_64", "aarch64")
    ]
    assert {name: len(names) for name, names in publish(*native).items()} == {"cann8.5.0-910b": 4}
    assert "a 1 · aarch64 · Python 3.10" in (folder / "index.html").read_text(encoding="utf-8")
    rivals = [cell(target=t, label="local", names=[f"a-1+{t}-py3-none-any.whl"]) for t in "xy"]
    assert list(publish(*rivals)) == [rival.id for rival in rivals]


def test_cells_that_share_a_wheel_share_its_file(cell, publish, folder):
    found = publish(*(cell(chip, build="aclinfo-cann8.5.0") for chip in ("910b", "310p")))
    assert (list(found), len(list(folder.rglob("*.whl")))) == (
        ["cann8.5.0-310p", "cann8.5.0-910b"],
        1,
    )


def test_what_gets_no_index(cell, publish, folder):
    ours = cell(target="example-plugin"), cell("a3", target="reference")
    assert publish(*ours, cell("310p", status="verified", device="reference"), cell(build="")) == {}
    assert publish(cell(), pip_index=False) == {}
    assert not list(folder.rglob("*.whl"))
    assert "#install" not in (folder / "index.html").read_text()


def test_a_wheel_that_has_gone_is_said_to_be_absent(cell, publish, out, folder):
    cells = cell(), cell("310p")
    assert len(publish(*cells)) == 2
    (out / cells[1].wheel.path).unlink()
    assert list(publish(*cells)) == ["cann8.5.0-910b"]
    assert len(list(folder.rglob("*.whl"))) == 1
    page = page_of(folder, cells[1])
    assert ("is absent from the folder" in page, "不在结果目录中" in page) == (True, True)
    assert f"cells/{cells[1].id}.html#install" in (folder / "index.html").read_text()


def test_the_newest_cann_gets_the_room_that_a_site_has(cell, publish, folder, monkeypatch, capsys):
    old, new = cell(cann="8.5.0"), cell(cann="8.10.0")
    monkeypatch.setattr(pip_index, "LARGEST_TOTAL", new.wheel.size + 10)
    assert list(publish(old, new)) == ["cann8.10.0-910b"]
    assert "did not fit" in page_of(folder, old)
    assert f"warning: no pip index has {old.id}" in capsys.readouterr().err


def test_a_run_with_no_card_does_not_clear_a_wheel_that_failed_on_one(cell, publish, out, folder):
    on_card = {"name": "test", "status": "failed", "device": "card", "summary": "1 failed"}
    save(out / "history/results.json", cell(status="failed", tests=[on_card]))
    assert publish(cell()) == {}
    assert list(publish(mended := cell(content="mended"))) == ["cann8.5.0-910b"]
    assert "These wheels come from the last run" in page_of(folder, mended)


def test_the_cells_other_commands_stay_in_their_order(cell, publish, folder):
    name = "aclinfo-1.2.0-py3-none-any.whl"
    lines = ["source set_env.sh", f"pip install 'torch<3' {name} add.whl"]
    lines += [f"pip install --force-reinstall --no-deps {name} add.whl", "pip install 'unclosed"]
    publish(made := cell(install=lines))
    assert script_of(folder, made).splitlines() == [
        "source set_env.sh",
        "pip install --no-index --no-deps --force-reinstall \\",
        "  --find-links 'simple/cann8.5.0-910b/aclinfo/index.html' \\",
        "  'aclinfo==1.2.0' &&",
        "pip install 'torch<3' add.whl 'aclinfo==1.2.0'",
        "pip install --force-reinstall --no-deps add.whl",
        "pip install 'unclosed",
    ]
