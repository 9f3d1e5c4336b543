"""Notes and brain files, as anything may have written them."""

import re
from contextlib import suppress

from hypothesis import strategies as st

from sidecar.brains.files.parse import parse_brain
from sidecar.brains.files.render import HEADINGS, MAX_BYTES, render
from sidecar.brains.index.entry import Entry
from sidecar.errors import InvalidRequest
from sidecar.notes.citations import citations_in
from sidecar.notes.sections import outline_of, section_of
from sidecar.notes.storage.encoding import SavedText
from sidecar.syntax.facts import Facts
from sidecar.text import decode, has_controls, plain_lines
from tests.fuzz.inputs import SAVINGS, assert_keeps_pace, damaged, fuzz, pumps, saved, soup

NOTE_WORDS = ["---\n", "...\n", "title: ", "# ", "## ", "#", "===\n", "```", "~~~", "`", "Word", "\n", "'", ":", "-"]
CITING_WORDS = ["`", "a.py", "src/", "../", "./", "/", "::", "Cart", "](", ")", "(", "<", ">", "%2e", "%00", "#L1", "."]
BRAIN_WORDS = [
    *("---\n", "model: ", "prose: fresh\n", "source_hash: sha256:", "qwen", "\n## Purpose\n", "\n## Gotchas\n"),
    *("## ", "- ", "1. ", "_None._", "(L1)", "Word", "\n", "```", "<", "#", ":", "'", "-", "no "),
]
NAMES = soup("a", "/", ": ", "#", "'", most=4)
NOTES = soup(*NOTE_WORDS)


@fuzz(NOTES, examples=60)
def test_any_note_has_a_plain_title_and_each_heading_leads_to_a_part_of_it(text):
    outline = outline_of("team/note.md", text)
    assert outline.title and not has_controls(outline.title)
    for heading in outline.headings:
        part = section_of("team/note.md", text, heading.text)
        assert part in text
        assert all(word in part.casefold() for word in heading.text.casefold().split())


@fuzz(NOTES, SAVINGS, examples=36)
def test_a_note_has_the_same_outline_however_it_was_saved(text, saving):
    text = "# " * text.startswith("\ufeff") + plain_lines(text).replace("\0", "")
    assert outline_of("a.md", SavedText.of(saved(text, saving)).text) == outline_of("a.md", text)


@fuzz(damaged(st.builds(saved, NOTES, SAVINGS)) | st.binary(max_size=30), examples=36)
def test_reading_and_appending_keep_every_byte_of_a_note(data):
    if (note := SavedText.of(data)) is not None:
        assert not re.search("[\ud800-\udfff]", note.text)
        with suppress(InvalidRequest):
            assert note.appended("More\n").to_bytes().startswith(data)


@fuzz(NOTES, NOTES, examples=36)
def test_an_edit_keeps_what_stands_around_it(before, after):
    assert SavedText(f"{before}OLD{after}").edited("OLD", "NEW").raw == f"{before}NEW{after}"


@fuzz(soup(*CITING_WORDS, most=8), examples=60)
def test_a_citation_never_leads_out_of_the_repository_or_to_a_dotfile(target):
    for citation in citations_in(f"`{target}` [a]({target}) {target}", ".brain/knowledge/team"):
        assert all(name and not name.startswith(".") for name in citation.file.split("/"))
        assert not has_controls(str(citation))


@fuzz(soup(*BRAIN_WORDS, most=12), soup(*BRAIN_WORDS, most=3), NAMES, examples=60, known=[("(L1)## Forged", "", "a")])
def test_prose_from_any_file_gives_a_brain_that_reads_back_the_same(body, model, name):
    prose = parse_brain(decode(f"---\nmodel: {model}\n---\n## Purpose\n{body}".encode()) or "").prose()
    text = render(Entry(f"{name}.py", "ab" * 32, 0, 0, Facts(), 1, prose=prose, current=True), [], [])
    again = parse_brain(text)
    assert (again.ours, again.fresh, again.digest) == (True, True, "ab" * 32)
    assert [line[3:] for line in text.split("\n") if line.startswith("## ")] == list(HEADINGS)
    assert len(text.encode()) <= MAX_BYTES
    assert text.count("\n---\n") == 1


@fuzz(
    pumps(*NOTE_WORDS, *CITING_WORDS),
    examples=3,
    known=[(("", "> # A quoted heading\nand a line that ends the quotation\n", ""),)],
)
def test_no_note_gets_its_reader_stuck(pump):
    assert_keeps_pace(lambda text: citations_in(outline_of("a.md", text).prose, "notes"), pump)


@fuzz(pumps(*BRAIN_WORDS), examples=2, known=[(("", ".", "Word"),)])
def test_no_brain_file_gets_its_reader_stuck(pump):
    assert_keeps_pace(lambda text: parse_brain(f"## Purpose\n{text}\n## Gotchas\n{text}").prose(), pump)
