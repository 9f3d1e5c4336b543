"""The pure parts: Markdown, diffs, pictures, addresses and times."""

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.notes.diffs import unified_diff
from sidecar.web.pages.dependency_graph import Node, picture_of
from sidecar.web.pages.diffs import rows_of
from sidecar.web.pages.markdown import rendered
from sidecar.web.pages.render import highlighted, sentence, when
from sidecar.web.pages.urls import url, within_the_pages

TAGS = {"p", "a", "em", "strong", "s", "code", "pre", "ul", "ol", "li", "blockquote", "hr", "br"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{level}" for level in range(1, 7))}
PIECES = (
    *("<script>", "</script>", "<img src=x onerror=a()>", "<javascript:a()>", "javascript:a()", "JaVa\tScript:a()"),
    *("&#106;avascript:a()", "data:text/html,x", "//example.com", "https://example.com/", "../a.md", "#top", '"', "'"),
    *("[x](", "![x](", ")", "[[", "]]", "[x]: ", "[x]", "`", "```", "# ", "- [ ] ", "|a|\n|:-:|\n", "\n", "\n\n", " "),
)


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def links_in(text, note="team/a.md"):
    html = rendered(text, note, has_brain=lambda path: path == "shop/cart.py").html
    return [attributes.get("href") for tag, attributes in Elements(html).found if tag == "a"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_gives_only_harmless_elements_and_links(text):
    for tag, attributes in Elements(rendered(text, "team/a.md").html).found:
        assert tag in TAGS
        assert attributes.keys() <= {"href", "rel", "class", "id", "start"}
        assert attributes.get("href", "#h-").startswith(("https://", "/admin/", "#h-"))
        assert attributes.get("id", "h-").startswith("h-")


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[x](b.md)", ["/admin/notes/view?path=team/b.md"]),
        ("[x](../shared/My%20note.md#The-end)", ["/admin/notes/view?path=shared/My+note.md#h-the-end"]),
        ("[x](/shared/b.md)", ["/admin/notes/view?path=shared/b.md"]),
        ("[x](../../../etc/b.md) [y](ftp://example.com/b.md) [z](/admin/sign-out)", [None, None, None]),
        ("[[Plans#Next|the plans]]", ["/admin/notes/named?name=Plans&section=Next"]),
        ("`shop/cart.py::Cart` `other.py`", ["/admin/brains?path=shop/cart.py"]),
        ("[x](../../../shop/cart.py#L3)", ["/admin/brains?path=shop/cart.py"]),
        ("See https://example.com/a.", ["https://example.com/a"]),
        ("![Plan](https://example.com/plan.png)", ["https://example.com/plan.png"]),
        ("[![Badge](https://example.com/b.svg)](https://example.com)", ["https://example.com"]),
        ("[x](javascript:alert(1))", []),
    ],
)
def test_a_link_leads_to_a_note_a_brain_the_web_or_nowhere(text, links):
    assert links_in(text) == links


def test_a_note_gives_its_frontmatter_and_headings_but_not_its_title_twice():
    body = rendered("---\r\nversion: 1.10\r\n---\r\n# Plans\r\n## Next\r\n## Next\r\n- [x] done\r\n", "a.md", "Plans")
    assert body.frontmatter == "version: 1.10\n"
    assert [heading.anchor for heading in body.headings] == ["h-next", "h-next-1"]
    assert "Plans" not in body.html
    assert "☑ done" in body.html


def test_a_huge_note_is_shown_whole_as_plain_text():
    assert rendered("*<b>* " * 100_000).html.count("*&lt;b&gt;*") == 100_000


def test_a_diff_is_numbered_and_marks_the_words_that_changed():
    same = "".join(f"line {number}\n" for number in range(1, 9))
    rows = rows_of(unified_diff("a.md", f"{same}It costs 25 cents\n-- end", f"{same}It costs 40 cents\n++ \u202eend"))
    assert [(row.kind, row.old, row.new) for row in rows[:2]] == [("gap", None, None), ("same", 6, 6)]
    changed = [(row.kind, row.old or row.new, "".join(text for text, _ in row.pieces)) for row in rows[4:]]
    assert changed == [
        ("removed", 9, "It costs 25 cents"),
        ("removed", 10, "-- end"),
        ("added", 9, "It costs 40 cents"),
        ("added", 10, "++ \\u202eend"),
    ]
    assert [text for row in (rows[4], rows[6]) for text, is_marked in row.pieces if is_marked] == ["25", "40"]


def test_a_picture_keeps_its_boxes_apart_and_counts_what_does_not_fit():
    nodes = [Node(f"{'deep/' * 20}file{number}.py", "", is_path=True) for number in range(500)]
    picture = picture_of(Node("a.py", ""), nodes[:2], nodes, 1000)
    assert picture.right[-1].text == "and 489 more"
    assert picture.left[0].text.endswith("deep/file0.py")
    bottoms = [box.y + box.height for box in picture.right]
    assert all(bottom < box.y for bottom, box in zip(bottoms, picture.right[1:], strict=False))
    assert bottoms[-1] <= picture.height


@pytest.mark.parametrize(
    "address",
    ["https://example.com", "//example.com", "/\\example.com", "/admin/../mcp", "/admin/%2E%2e/x", "/administer", ""],
)
def test_a_redirect_never_leaves_the_pages(address):
    assert within_the_pages(address) == "/admin"
    assert within_the_pages(inside := url("notes/view", path=address)) == inside


def test_times_and_sentences_are_worded_for_people():
    now = 1_800_000_000
    said = [when(moment, now).striptags() for moment in (now - 5, now - 300, now + 7200, "2020-01-02T03:04:05Z", None)]
    assert said == ["just now", "5 min ago", "in 2 h", "2020-01-02", "never"]
    assert sentence("Run `a <b>` & go") == "Run <code>a &lt;b&gt;</code> &amp; go"
    assert highlighted("<Coupons> & amp", "coupon amp") == "&lt;<mark>Coupon</mark>s&gt; &amp; <mark>amp</mark>"
