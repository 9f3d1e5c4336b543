"""Two edits of one note become one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.sync.merge_lines import merge_texts
from sidecar.notes.sync.trailers import Appended


def merged(base, remote, local, appended=Appended.NO):
    sides = (None if side is None else SavedText.of(side.encode("latin-1")) for side in (base, remote, local))
    result = merge_texts(*sides, appended)
    return result.present.to_bytes().decode("latin-1"), result.other.to_bytes().decode("latin-1")


@pytest.mark.parametrize(
    ("base", "remote", "local", "both"),
    [
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", "a\nx\ny\nb\n"),
        ("a", "a\nx", "a\ny", "a\nx\ny"),
        ("a\nb\n", "a\nB\n", "a\nb\nc\n", "a\nB\nc\n"),
        ("a\nb\n", "a\nB\n", "a\nB\nc\n", "a\nB\nc\n"),
        ("a\nb\n", "x\na\nb\n", "b\n", "x\nb\n"),
        ("a\nb\n", "a\r\nb\r\n", "a\nB\n", "a\r\nB\r\n"),
        ("a\nb\n", "\xef\xbb\xbfa\nb\n", "A\nb\n", "\xef\xbb\xbfA\nb\n"),
        ("caf\xe9\nb\n", "caf\xe9\nB\n", "caf\xe9\nb\nth\xe9\n", "caf\xe9\nB\nth\xe9\n"),
        ("a\n", "caf\xe9\na\n", "a\n\xe8\xbf\x9e\n", "caf\xc3\xa9\na\n\xe8\xbf\x9e\n"),
        (None, "a\n", "a\nb\n", "a\nb\n"),
    ],
)
def test_edits_that_fit_together_merge_in_the_way_that_the_note_is_saved(base, remote, local, both):
    assert merged(base, remote, local) == (both, both)


def test_the_same_words_count_twice_only_if_they_were_appended():
    assert merged("a\n", "a\nok\n", "a\nok\n", Appended.ON_BOTH_SIDES)[0] == "a\nok\nok\n"
    assert merged(None, "ok\n", "ok\nmore\n", Appended.ON_ONE_SIDE)[0] == "ok\nmore\n"
    assert merged("a\nb\n", "A\nb\nok\n", "a\nb\nok\n")[0] == "A\nb\nok\n"


def test_the_two_versions_of_a_conflict_differ_only_where_the_edits_clash():
    assert merged("a\n-\nb\n-\nc\n", "A\n-\nx\n-\nc\n", "a\n-\n-\nC\n") == ("A\n-\nx\n-\nC\n", "A\n-\n-\nC\n")


STEPS = st.lists(st.sampled_from(["keep", "keep", "drop", "change", "add"]), min_size=6, max_size=6)


def edited(steps, mark):
    outcomes = {"keep": "{0}\n", "drop": "", "change": "{1}{0}\n", "add": "{0}\n{1}{0}\n"}
    return "".join(outcomes[step].format(number, mark) for number, step in enumerate(steps))


@settings(max_examples=150)
@given(STEPS, STEPS)
def test_no_line_that_either_side_wrote_or_both_kept_is_lost_or_doubled(theirs, ours):
    texts = [edited(["keep"] * 6, ""), edited(theirs, "r"), edited(ours, "l")]
    base, remote, local = (set(text.split()) for text in texts)
    present, other = (text.split() for text in merged(*texts))

    for version, side in ((present, remote), (other, local)):
        assert (side - base) | (remote & local) <= set(version) <= remote | local
        assert len(version) == len(set(version))
