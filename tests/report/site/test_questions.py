"""A newcomer's three questions, each in three actions from the first page, and whose claim a tile is."""

import pytest
from records import answered, plugin_cell, result, save, trace, vllm_cell
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from support import Project

pytestmark = pytest.mark.browser

ON_CPU = {"outcome": "fallback", "fell_back": ["logit"]}
NO_FORMAT = {"outcome": "rejected", "by": "plugin", "detail": "can not cast format"}
OPS = {"add float32": "dispatched", "logit float32": "dispatched", "erf float32": "dispatched"}
OLDER = OPS | {
    "logit float32": ON_CPU,
    "erf float32": {"outcome": "fallback", "fell_back": ["erf"]},
    "nn.functional.scaled_dot_product_attention float32": NO_FORMAT,
}
MEASURED = {"add float32": "native", "erf float32": "wrong"}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    project = Project(folder, folder / "cache")
    save(
        folder / "reports/results.json",
        plugin_cell("traced", trace=trace(OPS)),
        plugin_cell("traced", chip="310p", trace=trace(OLDER)),
        plugin_cell("degraded", arch="aarch64", ops=MEASURED, device="ascend"),
        plugin_cell("verified", chip="a3", ops={"add float32": "native"}),  # On a stand-in.
        plugin_cell("inspected", chip="910"),
        plugin_cell("error", chip="a3", arch="aarch64"),
        result("not-run", target="mine"),
        vllm_cell(answered("org/big", cards=4)),
    )
    project.cli("report", "--site", "site")
    project.site = folder / "site"
    return project


class Reader:
    """Counts each click, choice and typed text. Selenium refuses those on anything hidden or covered."""

    def __init__(self, browser, width, lang):
        self.browser, self.width, self.is_chinese, self.actions = browser, width, lang == "zh", 0

    def find(self, selector):
        return WebDriverWait(self.browser, 30, 0.05).until(lambda _: self.browser.one(selector))

    def act(self, selector):
        self.actions += 1
        return self.find(selector)

    def reads(self, selector, english, chinese=None):
        wanted = chinese if chinese and self.is_chinese else english
        wait = WebDriverWait(self.browser, 30, 0.05)
        wait.until(lambda _: wanted in " ".join(self.browser.texts(selector)), f"no {wanted}")
        assert self.actions <= 3
        assert (
            self.browser.execute_script("return document.documentElement.scrollWidth") <= self.width
        )

    def claim(self, selector):
        script = "return getComputedStyle(arguments[0], '::after').content"
        return self.browser.execute_script(script, self.find(selector)).strip('"')


@pytest.fixture(params=[(390, "en"), (390, "zh"), (1360, "en"), (1360, "zh")], ids=str)
def reader(browser, request):
    width, lang = request.param
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.visit(f"index.html?lang={lang}")
    return Reader(browser, width, lang)


def test_what_do_i_install_for_my_chip(reader):
    Select(reader.act("[name=chip]")).select_by_value("Atlas 300I Duo")
    reader.reads("#recipe pre", "docker run")
    reader.reads(".answer .tag", "recommended by upstream", "上游推荐")
    Select(reader.act("[name=framework]")).select_by_value("vllm-ascend")
    reader.reads("#recipe pre", "vllm-ascend")
    reader.reads(".answer .source", "Source: ", "来源：")


@pytest.mark.parametrize(
    ("typed", "english", "chinese"),
    [
        ("torch.logit", "Replace torch.logit(", "请把 torch.logit("),
        ("F.scaled_dot_product_attention", "jit_compile=False", None),
        ("erf", "No remedy is known.", "暂无已知的改写方法。"),
    ],
)
def test_does_this_operator_work_and_what_do_i_write(reader, typed, english, chinese):
    reader.act(".questions [href^=operators]").click()
    reader.act("#chips [value='310p']").click()
    reader.act("[name=q]").send_keys(typed)
    reader.reads(".op-answer", "Traced without a card", "无卡追踪")
    reader.reads(".op-remedies", english, chinese)


def test_the_next_question_keeps_the_chip(browser):
    browser.visit("index.html?chip=310p")
    browser.one(".questions [href^=operators]").click()
    assert browser.texts("#chips [aria-pressed=true]") == ["310P"]


def test_an_operator_with_no_finding_has_no_remedy(browser):
    browser.visit("operators.html?chip=910b&q=logit")
    assert (len(browser.texts(".op-answer")), browser.texts(".op-remedies")) == (1, [])


def test_does_this_model_fit(reader):
    reader.act(".questions [href*=vllm]").click()
    Select(reader.act("[name=chip]")).select_by_value("910b")
    reader.act("[name=model]").send_keys("org/big")
    reader.reads("#recipe h3", "org/big fits from a trace", "org/big 放得下 来自无卡追踪")
    reader.reads("#recipe pre", "--tensor-parallel-size 4")


def test_each_tile_says_whose_claim_it_is(reader):
    expected = {
        "[href$='x86_64-910b.html']": ("from a trace", "来自无卡追踪"),
        "[href$='aarch64-910b.html']": ("from a card", "来自真卡实测"),
        "[href$='x86_64-a3.html']": ("from a test, no card", "来自无卡测试"),
        "[href$='x86_64-910.html']": ("from the wheel", "来自 wheel 包"),
        "[href$='aarch64-a3.html']": ("from upstream", "来自上游"),  # Our error is no claim.
        "[href^='?']": ("from upstream", "来自上游"),
        "[href*=mine]": ("no claim", "没有结论"),
    }
    for link, words in expected.items():
        assert reader.claim(f".tile{link}") == words[reader.is_chinese], link
    reader.act("nav [href^=models]").click()
    assert reader.claim(".models .tile") == ("from a trace", "来自无卡追踪")[reader.is_chinese]


def test_the_page_shows_where_a_card_and_the_trace_differ(reader):
    reader.reads(".tile[data-by=card]", "1 differ from the trace", "1 个用例与追踪不同")
    reader.act("#agreements + ul a").click()
    reader.reads("#agreement + section", "1/2 cases have the same outcome", "1/2 个用例")
    reader.reads(
        "#agreement + section tbody", "erf float32 dispatched wrong", "erf float32 已下发 结果错误"
    )


def test_no_framework_is_cut_off_in_its_picker(reader):
    script = """
        const [select] = arguments, width = select.offsetWidth;
        select.style.cssText = "position: absolute; min-width: auto";
        return select.offsetWidth <= width"""
    assert reader.browser.execute_script(script, reader.find("[name=framework]"))
