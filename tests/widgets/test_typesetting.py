import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rnn_widgets.microscope import scripts
from rnn_widgets.microscope.typesetting import COLUMNS, paginate

# Where the browser itself puts each character of a line.
LEFT_EDGES = """text => {
    document.body.replaceChildren(Object.assign(document.createElement("pre"), {dir: "auto"}));
    const node = document.body.firstChild.appendChild(new Text(text));
    return [...text].map((_, i) => {
        const range = new Range();
        range.setStart(node, i);
        range.setEnd(node, i + 1);
        return range.getBoundingClientRect().left;
    });
}"""


def test_letters_lie_in_the_order_that_the_browser_gives_them(lab):
    lines = ["שלום (עולם) 2024, abc def!", "say שלום עולם twice", "ثمن 12.5 دم", "ab 12 אב 34 ג."]
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        for line in lines:
            edges, (ours,) = page.evaluate(LEFT_EDGES, line), paginate(line, "")
            assert sorted(range(len(line)), key=edges.__getitem__) == list(ours.columns.argsort())


def test_arabic_letters_are_joined():
    assert scripts.joined("باب بيت") == list("\ufe91\ufe8e\u0628 \ufe91\ufef4\ufe96")


@pytest.mark.parametrize(("text", "widths"), [("a你の", [1, 2, 2]), ("e\u0301", [1, 1])])
def test_every_token_has_room(text, widths):
    assert list(paginate(text, "")[0].widths) == widths


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("ab 1.(\nאבمر你の\u05b8", min_size=1, max_size=300))
def test_no_two_tokens_share_a_column_and_none_is_lost(text):
    pages = paginate(text, "")
    assert sum(len(page.rows) for page in pages) == len(text)
    for page in pages:
        places = zip(page.rows, page.columns, page.widths, strict=True)
        taken = [(row, first + i) for row, first, width in places for i in range(width)]
        assert len(set(taken)) == len(taken) and all(0 <= at < COLUMNS for _, at in taken)
