"""The editors' settings and instruction files, valid or not, as `connect` and `disconnect` meet them."""

import json
import tomllib
from contextlib import suppress

from hypothesis import strategies as st

from sidecar.editors.editor import Unusable
from sidecar.editors.formats.json_entries import JsonHooks, JsonServer
from sidecar.editors.formats.json_text import parse
from sidecar.editors.formats.text_blocks import Block, ScriptBlock
from sidecar.editors.formats.toml_entry import TomlServer
from sidecar.editors.user_file import UserFile
from sidecar.templates import shipped_text
from tests.fuzz.inputs import SAVINGS, assert_keeps_pace, damaged, fuzz, json_values, pumps, saved, soup

PROGRAM = ("/opt/my tools/sidecar",)
COMMENT = "the user's, } //"
JSON_PIECES = st.sampled_from(
    [JsonServer("servers"), JsonServer("servers", one_list=True), JsonHooks("claude-code"), JsonHooks("cursor")]
)
JSON_WORDS = ["{", "}", "[", "]", ",", ":", '"', '"hooks":', '"servers":', "null", "1", "//", "/*", "*/", "\n", '\\"']
VALUES = json_values("sidecar", "command", "args", "hooks", "PreToolUse", "preToolUse", "version", "other", "//")
SECTIONS = st.dictionaries(st.sampled_from(["other", "PreToolUse", "preToolUse", "sidecar"]), VALUES, max_size=2)
DOCUMENTS = st.dictionaries(st.sampled_from(["servers", "hooks", "version", "mine"]), SECTIONS | VALUES, max_size=3)
TOML_LINES = [
    *("[servers]\n", "[servers.other]\n", "[servers.other.env]\n", "[[list]]\n", "[servers.sidecar]\n", "\n", "a = 1"),
    *('args = ["mcp"]\n', "servers = {}\n", "servers = 1\n", "servers.x.y = 1\n", "other = { a = 1 }\n", "b = nan\n"),
    *(f"# {COMMENT}\n", 'text = """\n[servers.sidecar]\n"""\n', "sidecar = []\n", "c = " + "9" * 5000 + "\n"),
]
BLOCKS = st.sampled_from([Block("instructions.md"), ScriptBlock("pre-commit.sh")])
MARKS = [
    shipped_text(f"hooks/{name}").splitlines()[end] for name in ("instructions.md", "pre-commit.sh") for end in (0, -1)
]


@st.composite
def json_files(draw):
    """Valid, with comments and trailing commas wherever a line ends."""
    lines = json.dumps(draw(DOCUMENTS), indent=draw(st.sampled_from([0, 2, "\t"]))).split("\n")
    gaps = st.sampled_from(["\n", "\n", " ", "", f" // {COMMENT}\n", f"/* {COMMENT} */"])
    comma = draw(st.sampled_from(["", ","]))
    closes = [after.lstrip()[:1] in ("]", "}") for after in [*lines[1:], ""]]
    return "".join(line + comma * is_last + draw(gaps) for line, is_last in zip(lines, closes, strict=True))


def holds(larger, smaller):
    """Whether `larger` is `smaller` with things added. A null counts as nothing."""
    if isinstance(smaller, dict) and isinstance(larger, dict):
        return all(holds(larger.get(name), value) for name, value in smaller.items())
    if isinstance(smaller, list) and isinstance(larger, list):
        return len(larger) >= len(smaller) and all(map(holds, larger, smaller))
    return smaller is None or larger == smaller


def connected(piece, text):
    """The text with the piece in it, or None if the file is refused. Connecting twice must change nothing more."""
    try:
        added = piece.add(text, PROGRAM)
    except Unusable:
        return None
    assert piece.add(added, PROGRAM) == added
    return added


@fuzz(JSON_PIECES, json_files(), examples=48)
def test_connecting_and_disconnecting_keep_every_value_and_comment_of_a_json_file(piece, text):
    if (added := connected(piece, text)) is not None:
        removed = piece.remove(added, text)
        assert added != removed
        assert added.count(COMMENT) == removed.count(COMMENT) == text.count(COMMENT)
        assert holds(parse(added), parse(text))
        assert holds(parse(removed), parse(text))
        # Cursor needs `version` for as long as the user has hooks there.
        needed = {"version": 1} if parse(text).get("hooks") and parse(text).get("version") is None else {}
        assert holds(parse(text) | needed, parse(removed))


DAMAGED_FILES = damaged(st.builds(saved, json_files(), SAVINGS)) | soup(*JSON_WORDS).map(str.encode)


@fuzz(JSON_PIECES, DAMAGED_FILES, examples=36, known=[(JsonServer("servers"), b"\xff\xfe{\x00\x80")])
def test_a_damaged_json_file_is_refused_or_stays_readable(piece, data):
    with suppress(Unusable):
        file = UserFile.of(data)
        assert file.with_text(file.text) == data
        piece.remove(file.text, "")
        added = piece.add(file.text, PROGRAM)
        assert UserFile.of(file.with_text(added)).text.split() == added.split()
        assert connected(piece, added) == added


@fuzz(st.lists(st.sampled_from(TOML_LINES), max_size=6).map("".join), examples=48)
def test_connecting_and_disconnecting_keep_every_value_and_comment_of_a_toml_file(text):
    piece = TomlServer("servers", {"timeout": 45})

    def others(toml):
        document = tomllib.loads(toml, parse_float=str)
        document.setdefault("servers", {}).pop("sidecar", None)
        return document

    if (added := connected(piece, text)) is not None:
        removed = piece.remove(added, text)
        assert tomllib.loads(added)["servers"]["sidecar"]["command"] == PROGRAM[0]
        assert others(added) == others(removed) == others(text)
        assert added.count(COMMENT) == removed.count(COMMENT) == text.count(COMMENT)


@fuzz(BLOCKS, soup(*MARKS, "\n", "\n", "#!/bin/sh\n", "#!", "exit 0", "Word", most=8), examples=48)
def test_a_block_comes_and_goes_without_touching_a_word_of_the_user(piece, text):
    if (added := connected(piece, text)) is not None:
        words = piece.remove(text, "").replace("#!/bin/sh", "").split()
        assert piece.remove(added, text).replace("#!/bin/sh", "").split() == words
        assert piece.remove(added, text) != added


@fuzz(pumps(*JSON_WORDS), examples=2, known=[(("", '\\"', ""),), (("", "/* ", ""),)])
def test_no_json_file_gets_its_reader_stuck(pump):
    assert_keeps_pace(lambda text: connected(JsonServer("servers"), text), pump)
