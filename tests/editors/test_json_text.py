import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.editors.editor import Unusable
from sidecar.editors.formats.json_text import parse, put, remove

GAPS = st.sampled_from(["", " ", "\n", "\n\t", ' /* a, "b" } */ ', " // it's, ]\n"])
SCALARS = st.sampled_from([1, None, "http://a/*b*/", 'x",}', "\\", [], {}, [1, {"a": [2]}]])


@st.composite
def objects(draw):
    names = draw(st.lists(st.sampled_from("abc"), unique=True))
    members = [f'{draw(GAPS)}"{name}"{draw(GAPS)}:{json.dumps(draw(SCALARS))}{draw(GAPS)}' for name in names]
    comma = draw(st.sampled_from(["", ","])) if members else ""
    return f"{draw(GAPS)}{{{','.join(members)}{comma}{draw(GAPS)}}}{draw(GAPS)}"


def comments(text):
    return text.count("/* a,"), text.count("// it's")


@settings(max_examples=80)
@given(objects())
def test_adding_and_removing_keep_every_other_value_and_comment(text):
    added = put(text, ("new", "list", 0), {"x": ["y"]})
    assert parse(added) == {**parse(text), "new": {"list": [{"x": ["y"]}]}}
    removed = remove(added, ("new",))
    assert parse(removed) == parse(text)
    assert comments(added) == comments(removed) == comments(text)
    for name in parse(text):
        assert parse(remove(added, (name,))) == {key: value for key, value in parse(added).items() if key != name}


def test_a_new_member_follows_the_files_indentation_and_commas():
    assert put('{\n\t"a": 1, // one\n}\n', ("b",), {"c": 2}) == '{\n\t"a": 1, // one\n\t"b": {\n\t\t"c": 2\n\t},\n}\n'


@pytest.mark.parametrize("text", ["{", "[]", '{"a": 1,,}', "{,}", '{"a" 1}', "{} {}", "/* open", "[" * 100_000])
def test_what_is_not_one_object_is_refused(text):
    with pytest.raises(Unusable):
        put(text, ("a",), 2)
