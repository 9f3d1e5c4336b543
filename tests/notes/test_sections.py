"""A section ends where CommonMark has the next heading."""

import random
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from sidecar.notes.sections import outline_of, section_of


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "inner",
    [
        "<!--\n# old\n-->",
        "1. build\n2. ship\n---",
        "> Said\n---",
        "> # Quoted",
        "- Item\n  # Within it",
        "```sh\n# comment\n```",
        "- Run:\n\n  ```\n  # comment\n  ```",
        "    # indented",
        "#hashtag",
        "### Below",
    ],
)
def test_what_only_looks_like_a_heading_ends_no_section(inner, line_end):
    section = f"## Plan\n\n{inner}\n\nThe rest.\n\n".replace("\n", line_end)
    text = f"---\ntags: a\n---\n# Title\n\n{section}Next\n----\nMore.\n"
    assert section_of("a.md", text, "plan") == section


def test_headings_have_commonmarks_levels_and_texts():
    text = "---\n# no: heading\n---\n<!-- \n# old\n-->\n*Real*\ntitle\n=\n\n## Closed ##\n#\n"
    outline = outline_of("a.md", text)
    assert [(each.level, each.text, each.line) for each in outline.headings] == [
        (1, "*Real* title", 6),
        (2, "Closed", 10),
    ]
    assert outline.title == "*Real* title"


def test_any_note_has_the_headings_that_the_unchanged_parser_finds():
    chance, parser = random.Random(1), MarkdownIt("commonmark")
    pieces = [*"\n\n\n\n#- \t=>", "# ", "## ", "a", "b c", "- ", "1. ", "<!--", "-->", "```", "[a]: "]
    for _ in range(2000):
        text = "\n" + "".join(chance.choices(pieces, k=12))
        found = [(each, inner) for each, inner in pairwise(parser.parse(text)) if each.type == "heading_open"]
        wanted = [(each.map[0], inner.content.replace("\n", " ")) for each, inner in found if not each.level]
        headings = outline_of("a.md", text).headings
        assert [(each.line, each.text) for each in headings] == [each for each in wanted if each[1]], text
