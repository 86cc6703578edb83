"""The operator page, from made-up results."""

import json

import pytest
from records import result, save
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from support import Project, wheel_bytes

from harness.report.site.operators import operator_files
from harness.wheels.inspection import inspect_wheel

pytestmark = pytest.mark.browser

MARKUP = '<img/src=x/onerror="alert(1)"></script>{count}'
SCREENS = pytest.mark.parametrize("width", [1280, 360])
LANGUAGES = pytest.mark.parametrize("lang", ["en", "zh"])
CALLS = {"add": "aclnnAdd", "nn.functional.conv2d": "aclnnConvolution"}
OPS = ["add", "add_grad", "addmm", "logit", "nn.functional.conv2d", "softmax", "fft.fft", MARKUP]


def traced(cann, chip, version, changes=None, target="torch-npu", ops=OPS):
    """Every case is dispatched, unless `changes` has an outcome for "op" or for "op dtype"."""
    changes, cases = changes or {}, []
    for op in ops:
        for dtype in ("float32", "float16"):
            outcome = changes.get(f"{op} {dtype}", changes.get(op, "dispatched"))
            case = {"op": op, "dtype": dtype, "direction": "forward", "outcome": outcome}
            case["calls"] = [CALLS.get(op, "aclnnOther")] if outcome == "dispatched" else []
            case |= {"fell_back": ["_fft_r2c"]} if (op, outcome) == ("fft.fft", "fallback") else {}
            cases.append(
                case | ({"detail": f"1 of 3 inputs: {MARKUP}"} if outcome == "rejected" else {})
            )
    return result(
        "traced",
        axes={"cann": cann, "arch": "x86_64", "chip": chip},
        target=target,
        wheel={"name": "w.whl", "sha256": version, "size": 1, "path": "w.whl"},
        trace={"framework": version, "soc": chip, "rules": "r", "cases": cases},
    )


def test_the_data_tells_views_rejections_and_old_traces_apart():
    cell = traced("8.5.0", "310p", "2.9.0", {"add float16": "rejected"}, ops=["add"])
    cell.trace.cases[0] |= {"calls": [], "dtype": "complex64"}
    cell.trace.cases[1]["by"] = "cann"
    cell.trace.jit_compile, cell.trace.rules = False, ""
    (table,) = tables(cell)
    assert [(case[0], case[4]) for case in table["cases"][1:]] == [
        ("view", ""),
        ("rejected", "cann"),
    ]
    assert table["columns"][0]["notes"] == ["jit-off", "no-limits"]


def measured(chip, device, **more):
    axes = {"cann": "9.1.0", "arch": "x86_64", "chip": chip}
    return result(ops={"add float32": "native"}, axes=axes, device=device, **more)


def tables(*cells):
    text = operator_files(cells, {})["operator-data.js"]
    return json.loads(text.removeprefix("const OPERATORS = ").rstrip(";\n"))["tables"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    wheels = {}
    for version, ops in (("2.9.0", "[add.Tensor]"), ("2.10.0", "[add.Tensor, convolution, gelu]")):
        path = folder / f"torch_npu-{version}-py3-none-any.whl"
        files = {"p/npu_native_functions.yaml": f"supported: {ops}"}
        path.write_bytes(wheel_bytes("torch_npu", version, files=files))
        wheels[version] = inspect_wheel(path, path.name)
    old = {"fft.fft": "fallback", "addmm": "undecided"}
    new = {"softmax float16": "rejected"}
    save(
        folder / "results.json",
        traced("8.5.0", "310p", "2.9.0", old | {"logit": "fallback"}),
        traced("8.5.0", "910b", "2.9.0", old),
        traced("9.1.0", "310p", "2.10.0", new | {"logit": "fallback"}),
        traced("9.1.0", "910b", "2.10.0", new),
        traced("9.1.0", "910b", "2.10.0", new, target="vllm-ascend"),
        traced("8.3.RC1", "a3", "2.9.0", ops=[f"many{n}" for n in range(300)]),
        measured("910b", "ascend", target="paddle-npu"),
        measured("310p", "reference", target="paddle-npu"),
        measured("a3", "ascend", target="paddle-npu", emulated=True),
        result(ops={"add float32": "native", "pool2d bool": "wrong"}, axes={"paddle": "3.3.1"}),
        wheels=wheels,
    )
    Project(folder, folder / "cache").cli("report", "--out", ".", "--site", "site")
    return folder / "site"


@pytest.fixture
def page(chromium, site):
    def visit(query="", width=1280):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        chromium.get(f"{site.as_uri()}/operators.html?{query}")

    chromium.open = visit
    chromium.one = lambda selector: chromium.find_element("css selector", selector)
    chromium.contents = lambda selector: chromium.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent.trim())",
        selector,
    )
    chromium.rows = lambda: chromium.contents("tbody tr:first-child th")
    chromium.groups = lambda: chromium.contents("thead b")
    yield chromium
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chromium.execute_script("localStorage.clear()")
    assert chromium.get_log("browser") == []


def fits(page):
    return page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


@SCREENS
@LANGUAGES
def test_one_search_says_whether_logit_runs_on_a_310p(page, width, lang):
    page.open(f"lang={lang}", width)
    page.one("[name=q]").send_keys("logit")
    on_310p, on_910b = page.contents(".op-answer li")
    cpu, handed = {
        "en": ("falls back to the CPU", "handed to CANN"),
        "zh": ("回退到 CPU", "下发给 CANN"),
    }[lang]
    assert on_310p.startswith("310P")
    assert cpu in on_310p
    assert "CANN 9.1.0" in on_310p
    assert on_910b.startswith("910B")
    assert handed in on_910b
    assert page.one(".op-answer li").rect["y"] < 700
    assert fits(page)


@SCREENS
@LANGUAGES
def test_two_choices_show_what_changed_between_releases(page, width, lang):
    page.open(f"lang={lang}", width)
    Select(page.one("#from-release")).select_by_value("8.5.0")
    Select(page.one("#to-release")).select_by_value("9.1.0")
    assert page.rows() == ["fft.fft", "softmax", "nn.functional.conv2d", "gelu"]
    assert len(page.contents(".op-changed")) == 6
    answer = page.one(".op-answer").text
    assert "2.9.0" in answer
    assert "2.10.0" in answer
    assert {"en": "may come from the plugin", "zh": "可能来自插件"}[lang] in answer
    assert fits(page)
    page.refresh()
    assert len(page.rows()) == 4


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("aten::add", ["add", "add_grad"]),
        ("aten::add.Tensor", ["add", "add_grad"]),
        ("aten::add_.Tensor", ["add", "add_grad"]),
        ("torch.ops.aten.add.default", ["add", "add_grad"]),
        ("torch.add(x, y)", ["add", "add_grad"]),
        ("ADD", ["add", "add_grad", "addmm"]),
        ("F.conv2d", ["nn.functional.conv2d"]),
        ("torch.nn.functional.conv2d", ["nn.functional.conv2d"]),
        ("aten::convolution", ["nn.functional.conv2d"]),
        ("nn.Conv2d", ["nn.functional.conv2d"]),
        ("F.softmax", ["softmax"]),
        ("aclnnConvolutionGetWorkspaceSize", ["nn.functional.conv2d"]),
        ("aten::_fft_r2c", ["fft.fft"]),
        ("conv2d, softmax，logit\ngelu", ["nn.functional.conv2d", "softmax", "logit", "gelu"]),
        ("constructor", []),
    ],
)
def test_search_takes_the_names_that_people_have(page, text, rows):
    page.open()
    page.one("[name=q]").send_keys(text)
    assert page.rows() == rows


def test_search_names_what_it_did_not_find(page):
    page.open("q=logit%0Anope%20nada")
    assert page.rows() == ["logit"]
    assert "Nothing matches: nope, nada." in page.one("#answer").text
    page.open("q=pool2d")
    page.one(".op-note button").click()
    assert page.rows() == ["pool2d"]


def test_the_default_is_the_newest_release_of_each_chip_without_repeats(page):
    page.open()
    assert page.groups() == ["310P", "910B", "A3", "Wheel"]
    assert page.contents("thead a") == ["CANN 9.1.0", "CANN 9.1.0", "CANN 8.3.RC1", "torch-npu"]
    assert "pool2d" not in page.rows()


def test_links_and_filters(page):
    page.open("chip=310p&framework=torch")
    assert page.groups() == ["310P", "Wheel"]
    page.one("#chips [value='910b']").click()
    page.one("#releases [value='8.5.0']").click()
    page.refresh()
    assert page.contents("thead a") == ["CANN 8.5.0", "CANN 8.5.0", "torch-npu"]
    Select(page.one("#atlas")).select_by_value("Atlas 800I A2")
    assert page.groups() == ["910B", "Wheel"]
    page.open("differs=1")
    assert page.rows() == ["logit"]
    page.open("cell=vllm-ascend-9.1.0-x86_64-910b")
    assert page.groups() == ["910B", "Wheel"]
    page.open("cell=t-3.3.1")
    assert page.groups() == ["Reference device"]
    for query in ("chip=950", "cell=gone", "cann=1.0", "framework=mindspore", "from=1.0"):
        page.open(query)
        assert (page.rows(), "not tested" in page.one("#answer").text) == ([], True)


def test_dtypes_on_demand(page):
    page.open("chip=910b")
    assert "partly rejected 1/2" in page.contents("td")
    page.find_element("xpath", "//button[.='softmax']").click()
    assert page.contents("tbody tr + tr th") == ["float32", "float16"]
    Select(page.one("[name=dtype]")).select_by_value("float32")
    assert page.contents("td .rejected") == []


def test_only_a_card_is_shown_as_a_card(page):
    page.open("framework=paddle&q=add")
    assert page.groups() == ["910B", "Emulated (A3)", "Reference device", "Stand-in device (310P)"]
    card, *others = page.contents(".op-answer li")
    assert "runs on the NPU" in card
    assert all("NPU" not in line and "not a result from an Ascend card" in line for line in others)
    assert len(others) == 3


def test_the_kinds_of_evidence_differ_in_shape(page):
    def shape(query, kind):
        page.open(query)
        value = page.one(f"td .op-{kind}:not(.undeclared)").value_of_css_property
        return value("border-top-style"), value("border-top-width"), value("border-radius")

    shapes = {shape("", kind) for kind in ("traced", "declared")}
    shapes |= {shape("framework=paddle", kind) for kind in ("measured", "apart")}
    assert len(shapes) == 4


def test_rows_come_in_pieces_under_a_sticky_header(page):
    page.open("chip=a3", 360)
    first = len(page.rows())
    assert first < 150
    page.execute_script("document.getElementById('operators').scrollTop = 1e6")
    WebDriverWait(page, 20).until(lambda _: len(page.rows()) > first)
    assert page.one("thead").rect["y"] == pytest.approx(page.one("#operators").rect["y"], abs=2)


def test_the_language_switch_keeps_the_choices(page):
    page.open("q=logit&chip=310p&lang=en")
    page.one("#language").click()
    assert "回退到 CPU" in page.one(".op-answer").text
    assert "chip=310p" in page.current_url


def test_text_stays_text(page):
    page.open("q=softmax")
    assert MARKUP in page.one(".op-notes").text
    page.open("chip=910b")
    assert MARKUP in page.rows()
    page.one("[name=q]").send_keys("<img/src=y>")
    assert "<img/src=y>" in page.one("#answer").text
    assert page.contents("main img") == []


def test_cells_that_disagree_keep_their_own_columns():
    cells = [traced("9.1.0", "910b", "1", {"add": outcome}) for outcome in ("fallback", "rejected")]
    cells[1].axes["arch"], cells[1].id = "aarch64", "other"
    (table,) = tables(*cells)
    assert [column["variant"] for column in table["columns"]] == ["x86_64", "aarch64"]


def test_frameworks_never_share_a_table():
    cells = [
        measured("910b", "ascend", target="a", packages={"torch": "2.9.0"}),
        measured("910b", "ascend", target="b", packages={"paddlepaddle": "3.3.1"}),
        measured("910b", "ascend", target="unknown"),
    ]
    assert [table["framework"] for table in tables(*cells)] == ["torch", "paddle", "unknown"]


def test_equal_results_are_written_once():
    (table,) = tables(*(traced(f"8.{minor}.0", "910b", "1") for minor in range(50)))
    assert (len(table["columns"]), len(table["sheets"])) == (50, 1)
