"""The page in a real browser. Every test also fails on any console message."""

import pytest
from records import result, save
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from support import Project

pytestmark = pytest.mark.browser


def test_filters_answer_the_question_and_live_in_the_url(browser):
    browser.visit("index.html")
    assert len(browser.texts("a.tile")) == 7
    assert browser.texts(".apart a.tile") == ["verified\n3/3 native", "verified\n1/1 native"]
    for name, value in (("cann", "8.10"), ("chip", "910")):
        Select(browser.one(f"[name={name}]")).select_by_value(value)
    assert browser.texts("a.tile") == ["verified\n2/3 native"]
    assert "npu · CANN 8.10 · x86_64 · 910" in browser.one("#answer").text
    assert browser.current_url.endswith("?cann=8.10&chip=910")
    browser.refresh()
    browser.one("#answer a").send_keys(Keys.ENTER)
    assert "An Ascend card" in browser.one(".facts").text


def test_deep_links(browser):
    browser.visit("index.html?arch=aarch64&cann=8.9&status=inspected")
    assert browser.texts("a.tile") == ["inspected"]
    browser.visit("index.html?chip=950")
    assert (browser.texts("a.tile"), "untried" in browser.one("#no-tiles").text) == ([], True)


def test_language_follows_the_reader_from_page_to_page(browser):
    browser.visit("index.html?chip=310p")
    browser.one("#language").click()
    assert (browser.one("h1").text, browser.texts("a.tile")) == ("npu, ref 的测试结果", ["失败"])
    browser.one("a.tile:not([hidden])").click()
    assert (browser.current_url[-8:], browser.one(".verdict strong").text) == ("?lang=zh", "失败")
    browser.one("#language").click()
    assert browser.one(".verdict strong").text == "failed"


def test_the_theme_switch(browser):
    browser.visit("index.html")
    light = browser.one("body").value_of_css_property("background-color")
    browser.one("#theme").click()
    assert browser.one("body").value_of_css_property("background-color") != light


def test_a_lost_night_shows_the_last_real_result_with_its_age(browser):
    browser.visit("index.html?cann=8.10&chip=910b")
    (tile,) = browser.texts("a.tile")
    assert (tile.startswith("verified"), tile.endswith("days old")) == (True, True)
    browser.one("a.tile:not([hidden])").click()
    assert "no runner" in browser.one("#stale").text
    browser.visit("changes.html")
    assert "plug 1.0 → 1.1" in browser.one("main").text
    assert len(browser.find_elements("css selector", "svg polyline")) >= 2


def test_text_stays_text(browser, published):
    for page in (
        "index.html?status=failed",
        "index.html",
        "operators.html?cell=ref-b",
        "cells/ref-a.html",
        "cells/npu-8.10-x86_64-310p.html",
    ):
        browser.visit(page)
        assert browser.find_elements("css selector", "img") == []
        assert "onerror=" in browser.one("main").text
    assert browser.one("#reason").get_property("textContent") == published.nasty
    browser.one(".files a").click()
    assert browser.execute_script("return document.contentType") == "text/plain"


def test_the_grid_reads_without_javascript(browser):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    browser.visit("index.html?chip=910")
    assert (len(browser.texts("a.tile")), browser.texts("select")) == (7, [])


@pytest.mark.parametrize(
    "page", ["index.html", "operators.html", "changes.html", "cells/npu-8.10-x86_64-310p.html"]
)
def test_no_page_is_wider_than_a_phone(browser, page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.visit(page)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360


def test_a_trace_says_what_it_does_not_show(browser, published, tmp_path):
    case = {"dtype": "float32", "direction": "forward", "calls": ["F"]}
    cases = [
        {**case, "op": "add", "outcome": "dispatched"},
        {**case, "op": "fft", "outcome": "rejected", "detail": published.nasty},
    ]
    trace = {"framework": "2.9.1", "soc": "Ascend310P3", "cases": cases}
    cell = result("traced", axes={"cann": "8.5.0", "arch": "x86_64", "chip": "310p"}, trace=trace)
    save(tmp_path / "reports/results.json", cell)
    Project(tmp_path, tmp_path / "cache").cli("report", "--site", "site")
    browser.get((tmp_path / "site/index.html").as_uri())
    assert browser.texts("a.tile") == ["traced\n1/2 dispatched"]
    browser.one(".legend summary").click()
    assert "does not mean that it works on a card" in browser.one(".legend").text
    browser.one("a.tile").click()
    browser.one("#trace summary").click()
    text = browser.one("#trace").text
    assert "does not mean that it works on a card" in text
    assert "fft float32: =1+1|<img" in text


def test_a_site_for_ones_own_plugin_has_its_own_title_and_wording(browser, project):
    cell = result(target="my-plugin", axes={"arch": "x86_64"}, device="reference")
    save(project.path / "reports/results.json", cell)
    project.cli("report", "--site", "site")
    browser.get((project.path / "site/index.html").as_uri())
    assert browser.title == browser.one("h1").text == "Test results for my-plugin"
    project.matrix("matrix: {target: reference}\nsettings: {title: 'Acme <b>NPU'}")
    project.cli("report", "--site", "site")
    browser.refresh()
    assert browser.title == browser.one("h1").text == "Acme <b>NPU"
    for _ in range(2):
        text = browser.one("main").text
        assert ("plugin's own device" in text, "reference device" in text) == (True, False)
        browser.get((project.path / f"site/cells/{cell.id}.html").as_uri())
