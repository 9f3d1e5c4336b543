import json

import pytest

from sidecar.errors import InvalidRequest
from sidecar.offload.checks import Checks, Demands
from sidecar.offload.save_to import unfenced

SLOW = "^(a|aa)+$"
NEARLY = "a" * 60 + "!"
DOCSTRING = '"""Use it so:\n\n```\nf()\n```\n"""\n'
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def review(text, seconds=30, **demands):
    return Checks(Demands(**demands), seconds).review(text, None)


def test_a_fence_around_a_file_goes_and_one_inside_it_stays():
    for path, answer, content in [
        ("a.js", "```js\r\nlet a\r\n```", "let a\n"),
        ("a.js", "Code:\n```js\nlet a\n```", "let a\n"),
        ("a.py", "```python\nx = 1\n", "x = 1\n"),
        ("a.py", "Sure.\n```python\nx = 1\n```\nRun:\n```bash\npython a.py\n```", "x = 1\n"),
        ("a.py", DOCSTRING, DOCSTRING),
        ("a.py", f"```python\n{DOCSTRING}```", DOCSTRING),
        ("a.py", "```\nx = 1\n```\nand\n```\ny = 2\n```", None),
        ("a.rb", "Sure, here it is.\n```ruby\nputs 1\n```", "puts 1\n"),
        ("a.sh", "cat <<E\n```\nx\n```\nE\n", "cat <<E\n```\nx\n```\nE\n"),
        ("a.md", "```sh\nls\n```\n", "```sh\nls\n```\n"),
        ("a.md", "```markdown\n# A\n```sh\nls\n```\n```", "# A\n```sh\nls\n```\n"),
    ]:
        assert unfenced(path, answer) == content, answer


@pytest.mark.parametrize(
    ("path", "answer", "content"),
    [
        ("Dockerfile", "Here it is:\n```dockerfile\nFROM x\n```\nBuild it.", "FROM x\n"),
        ("requirements.txt", "```\nflask\n```", "flask\n"),
        ("a.md", "Here is the page:\n\n```markdown\n# A\n```", "# A\n"),
        ("a.yaml", "Sure!\n\nIt has:\n- one key\n```yaml\na: 1\n```", "a: 1\n"),
        ("a.sql", "**a.sql**\n```sql\nselect 1;\n```", "select 1;\n"),
        ("a.sh", "```bash\necho {}\n```\nIt prints:\n```json\n{}\n```", "echo {}\n"),
        ("a.ts", "  ```ts\n  let a = 1\n  ```", "let a = 1\n"),
        ("a.css", "```css\na {}```", "a {}\n"),
        ("a.py", "x = 1\n```", "x = 1\n"),
    ],
)
def test_an_untidy_answer_still_gives_only_the_file(path, answer, content):
    assert unfenced(path, answer) == content


def test_no_part_of_a_file_is_dropped_as_a_remark():
    assert unfenced("a.py", "import os\n```python\nx = os.sep\n```") is None
    assert unfenced("a.py", "```python\nx = 1\n```\ndef f():\n    return x\n") is None
    for path in ("a.md", "notes"):
        for text in ("```text\na\n```\nbecomes\n```text\nb\n```\n", "Run it so:\n```sh\nls\n```\n"):
            assert unfenced(path, text) == text


@pytest.mark.parametrize(
    "pattern",
    [
        "(?x)(a{400}) {400}",
        "(?x)(a{4 00} # (\n){400}",
        "(a{400}[])]){400}",
        "(a{400}[[:digit:])]){400}",
        "(a{400}(?#()){400}",
    ],
)
def test_a_huge_repeat_is_refused_however_it_is_spelt(pattern):
    with pytest.raises(InvalidRequest, match="repeats too often"):
        review("a", must_match=pattern)


@pytest.mark.parametrize(
    ("demands", "value"),
    [
        ({"must_match": '^"' + SLOW[1:]}, NEARLY),
        ({"json_schema": {"$schema": DRAFT_7, "pattern": SLOW, "items": {"$ref": "#"}}}, [NEARLY]),
        ({"json_schema": {"patternProperties": {SLOW: {}}, "additionalProperties": False}}, {NEARLY: 1}),
    ],
)
def test_no_pattern_runs_without_a_time_limit(demands, value):
    with pytest.raises(InvalidRequest, match="time limit"):
        review(json.dumps(value), seconds=0.05, **demands)


def test_patterns_in_a_schema_keep_their_meaning():
    schema = {"patternProperties": {"^n": {"type": "integer"}, "^s": {"pattern": "^x"}}, "additionalProperties": False}
    assert review('```json\n{"n.": 1, "s": "xy"}\n```', json_schema=schema).fault is None
    for wrong in ['{"n": "1"}', '{"s": "y"}', '{"": 1}', '{"n": NaN}']:
        assert review(wrong, json_schema=schema).fault, wrong
    assert review('{"b": 1}', json_schema=schema).fault.endswith("'b' does not match any of `patternProperties`)")


def test_an_odd_schema_or_a_huge_number_is_judged_like_any_other():
    assert review("1", json_schema={"own": {"patternProperties": 5}}).fault is None
    assert "too large" in review("1e400", json_schema={"multipleOf": 0.1}).fault


def test_ollama_is_not_given_patterns_or_recursion():
    def guide(schema):
        return Checks(Demands(json_schema=schema), 1).guide

    named = {"properties": {"pattern": {"type": "string", "pattern": "^(?=a)", "maxLength": 10**6}}}
    assert guide(named) == {"properties": {"pattern": {"type": "string"}}}
    assert guide({"items": {"$ref": "#"}}) is None
    shared = {"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"type": "integer"}}}
    assert guide(shared) == shared


def test_demands_that_nothing_could_meet_are_refused():
    for demands in [
        {"min_words": 3, "max_words": 2},
        {"must_match": "((a{100}){100}){100}"},
        {"json_schema": {"type": "text"}},
        {"json_schema": {"$schema": []}},
        {"json_schema": {"pattern": "("}},
        {"json_schema": {"$ref": "#/$defs/gone"}},
        {"json_schema": {"$ref": "#"}},
        {"json_schema": {"$schema": "http://[x"}},
        {"json_schema": {"$ref": "#/minimum/x", "minimum": 1}},
        {"json_schema": {"$ref": "#/own", "own": {"type": 5}}},
        {"json_schema": {"$ref": "#/default", "default": {"patternProperties": {SLOW: {}}}}},
    ]:
        with pytest.raises(InvalidRequest):
            review("1", **demands)
