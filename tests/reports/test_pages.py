"""The pages, as files and in Chromium: offline, and with no Chinese font on the system."""

import os
import shutil
from pathlib import Path

import matplotlib
import pytest

from spacy_cn_lattice.corpus.stats import describe_corpus
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.reports.result import write_evaluation_page
from spacy_cn_lattice.reports.stats import write_stats_page
from spacy_cn_lattice.types import UNSCORED, Mention, Record, ScoredMention

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

BRIDGE = Record("𠮷在南京市长江大桥", [Mention(2, 5, "地名"), Mention(5, 9, "地名")], [])
SCHOOL = Record("林知远毕业于江城大学", [Mention(0, 3, "PER"), Mention(6, 10, "ORG")], [])
PREDICTIONS = [
    [ScoredMention(2, 4, "地名", 0.6), ScoredMention(5, 9, "地名", 0.9)],
    [ScoredMention(3, 5, "PER", 0.3), ScoredMention(6, 10, "地名", 0.95)],
]
WORDS = ["南京", "南京市", "市长", "长江", "大桥", "大学"]
MARKUP = [
    "<script>",
    "</script><script>document.title='ran'</script>",
    "<!--<script>",
    '"><img src=x>',
    "$x^$",
    "{{ 7 * 7 }}&amp;",
]


def match_words(text):
    starts = {word: text.find(word) for word in WORDS}
    return [(start, start + len(word), word) for word, start in starts.items() if start >= 0]


@pytest.fixture
def evaluation_page(tmp_path):
    def write(records, predictions, *, name="model", match_words=match_words):
        path = tmp_path / "evaluation.html"
        result = score(records, predictions, train_names={"南京市"})
        write_evaluation_page(
            path, result, model=name, data=name, train=name, match_words=match_words
        )
        return path

    return write


@pytest.fixture
def stats_page(tmp_path):
    def write(splits):
        path = tmp_path / "stats.html"
        first, *others = splits
        trains = dict.fromkeys(others, first)
        stats = describe_corpus(
            splits, trains=trains, find_known=set, segment=lambda clauses: [[c] for c in clauses]
        )
        write_stats_page(path, stats, corpus=first)
        return path

    return write


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    names = [os.environ.get("CN_LATTICE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    executable = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not executable:
        pytest.skip("install Chromium, or set CN_LATTICE_CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    config = tmp_path_factory.mktemp("fonts") / "fonts.conf"
    latin_fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    config.write_text(
        f"<fontconfig><dir>{latin_fonts}</dir><cachedir>{config.parent}</cachedir></fontconfig>"
    )
    with sync_playwright() as playwright:
        env = {**os.environ, "FONTCONFIG_FILE": str(config)}
        with playwright.chromium.launch(executable_path=executable, env=env) as browser:
            yield browser


@pytest.fixture
def visit(browser):
    """Open a page; any script error, console message or request for another file fails the test."""
    trouble = []
    with browser.new_context(offline=True) as context:

        def open_page(path):
            page = context.new_page()
            page.on("pageerror", trouble.append)
            page.on("console", trouble.append)
            allowed = (path.as_uri(), "data:")
            page.on("request", lambda r: r.url.startswith(allowed) or trouble.append(r.url))
            page.goto(path.as_uri())
            page.wait_for_selector("footer")
            page.evaluate("document.fonts.ready")
            return page

        yield open_page
    assert not trouble


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def fonts_used(page, selector):
    session = page.context.new_cdp_session(page)
    root = session.send("DOM.getDocument")["root"]["nodeId"]
    session.send("CSS.enable")
    node = session.send("DOM.querySelector", {"nodeId": root, "selector": selector})
    fonts = session.send("CSS.getPlatformFontsForNode", node)["fonts"]
    return {font["familyName"]: font["glyphCount"] for font in fonts}


def test_errors_show_gold_above_prediction_with_their_words(visit, evaluation_page):
    page = visit(evaluation_page([BRIDGE, SCHOOL], PREDICTIONS))
    assert texts(page, ".kind") == ["wrong label", "wrong boundary", "spurious", "missed"]
    error = page.locator(".error").nth(1)
    assert texts(error, ".excerpt") == [BRIDGE.text] * 2
    assert texts(error, "mark") == ["南京市", "南京"]
    assert texts(error, ".predicted .labels span") == ["地名", "0.600"]
    assert texts(error, ".words .chip") == ["南京", "南京市", "市长"]
    gold, predicted = (mark.bounding_box() for mark in error.locator("mark").all())
    assert gold["x"] == predicted["x"]
    assert gold["y"] + gold["height"] <= predicted["y"]
    assert {"Precision", "Recall", "threshold"} <= set(texts(page, "#threshold svg text"))


def test_the_confusion_matrix_has_no_empty_row_or_column_for_a_label(visit, evaluation_page):
    page = visit(evaluation_page([BRIDGE, SCHOOL], PREDICTIONS))
    assert [texts(row, "th, td") for row in page.locator("#confusion tr").all()] == [
        ["Gold \\ predicted", "PER", "地名", "(wrong boundary)", "(missed)"],
        ["ORG", "·", "1", "·", "·"],
        ["PER", "·", "·", "·", "1"],
        ["地名", "·", "1", "1", "·"],
        ["(wrong boundary)", "·", "1", "·", "·"],
        ["(spurious)", "1", "·", "·", "·"],
    ]
    assert texts(page, "#confusion .right") == ["1"]


def test_filters_combine(visit, evaluation_page):
    page = visit(evaluation_page([BRIDGE, SCHOOL], PREDICTIONS))
    page.select_option("#label", "地名")
    assert texts(page, ".kind") == ["wrong label", "wrong boundary"]
    page.select_option("#kind", "wrong_boundary")
    assert texts(page, ".kind") == ["wrong boundary"]
    page.select_option("#label", "PER")
    assert texts(page, "#shown") == ["0 of 0 shown"]
    page.select_option("#kind", "")
    assert texts(page, ".kind") == ["spurious", "missed"]


def test_every_error_of_a_long_text_is_reachable_in_a_small_page(visit, evaluation_page):
    gold = [Mention(1000 * i + 500, 1000 * i + 503, "LOC") for i in range(150)]
    text = ("。" * 500 + "南京市" + "。" * 497) * 150
    path = evaluation_page([Record(text, gold, [])], [{}])
    assert path.stat().st_size < 60_000
    page = visit(path)
    assert texts(page, "#shown") == ["100 of 150 shown"]
    page.click("#more")
    assert texts(page, "mark") == ["南京市"] * 150
    assert texts(page, ".excerpt")[-1] == f"…{'。' * 20}南京市{'。' * 20}…"
    assert page.is_hidden("#more")


def test_a_stock_pipeline_has_no_scores_or_words(visit, evaluation_page):
    predictions = [[m._replace(score=UNSCORED) for m in predicted] for predicted in PREDICTIONS]
    page = visit(evaluation_page([BRIDGE, SCHOOL], predictions, match_words=None))
    assert page.locator(".error").count() == 4
    assert page.locator("#threshold, #calibration, .score, .words").count() == 0


def test_chinese_is_drawn_with_the_page_s_own_font(visit, evaluation_page, stats_page):
    page = visit(evaluation_page([BRIDGE, SCHOOL], PREDICTIONS))
    assert fonts_used(page, "mark") == {"Droid Sans Fallback": 4}
    page = visit(stats_page({"训练集": [BRIDGE]}))
    assert fonts_used(page, "#labels td") == {"Droid Sans Fallback": 2}
    page.locator("svg text", has_text="训练集").first.evaluate("node => node.id = 'tick'")
    assert fonts_used(page, "#tick") == {"Droid Sans Fallback": 3}


def test_markup_stays_text_in_the_evaluation(visit, evaluation_page):
    records = [Record(text, [Mention(0, len(text), text)], []) for text in MARKUP]
    predictions = [[ScoredMention(0, 1, text, 0.5)] for text in MARKUP]
    path = evaluation_page(
        records, predictions, name=MARKUP[1], match_words=lambda text: [(0, len(text), text)]
    )
    page = visit(path)
    assert page.title() == f"Evaluation of {MARKUP[1]}"
    assert page.locator("script, img").count() == 2  # the errors, and the script that shows them
    for selector in (".gold mark", ".gold .chip", ".predicted .chip", ".words .chip"):
        assert texts(page, selector) == MARKUP
    assert texts(page, "#scores tbody .text") == sorted(MARKUP)
    for text in MARKUP:
        page.select_option("#label", text)
        assert texts(page, ".gold mark") == [text]


def test_markup_stays_text_in_the_statistics(visit, stats_page):
    records = [Record(f"{t}。{t}", [Mention(0, len(t), t)], []) for t in MARKUP]
    page = visit(stats_page({"<script>": records, "$x^$": records}))
    assert page.locator("script, img").count() == 0
    assert texts(page, "#labels tbody .text") == sorted(MARKUP)
    assert "$x^$。[$x^$]" in texts(page, "td")
    assert {"<script>", "$x^$"} <= set(texts(page, "svg text"))


def test_many_labels_do_not_widen_the_page(visit, evaluation_page):
    records = [Record("南京市", [Mention(0, 3, f"LABEL_{i}")], []) for i in range(60)]
    page = visit(evaluation_page(records, [[ScoredMention(0, 3, "LABEL_0", 1.0)]] * 60))
    for width in (1280, 420):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_pages_with_nothing_to_show(evaluation_page, stats_page):
    plain = Record("好", [], [])
    assert "no gold entities" in evaluation_page([plain], [{}]).read_text("utf-8")
    assert "dev has no texts" in stats_page({"train": [plain], "dev": []}).read_text("utf-8")
    assert "<svg" not in stats_page({"train": []}).read_text("utf-8")


def test_a_page_is_repeatable_whatever_the_user_s_plot_settings(evaluation_page):
    first = evaluation_page([BRIDGE, SCHOOL], PREDICTIONS).read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "font.family": "No Such Font"}):
        assert evaluation_page([BRIDGE, SCHOOL], PREDICTIONS).read_bytes() == first


def test_nested_mentions_get_rows_of_their_own(evaluation_page, visit):
    record = SCHOOL._replace(overlapping=[Mention(6, 8, "LOC"), Mention(8, 10, "ORG")])
    found = [ScoredMention(0, 3, "PER", 0.9), ScoredMention(7, 10, "ORG", 0.8)]
    page = visit(evaluation_page([record], [found], match_words=None))
    assert texts(page, ".error .name") == ["gold", "inner", "predicted"]
    assert texts(page, ".error mark") == ["江城大学", "江城", "大学", "城大学"]
    assert {"Recall, outer names", "Recall, inner names"} <= set(texts(page, ".tile span"))
