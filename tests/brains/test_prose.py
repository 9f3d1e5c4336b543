"""What the model is asked, and what becomes of its answers."""

import json
import re

import pytest

from sidecar.brains.prose.text import Vocabulary
from tests.support.project import section, wait_until


def module(functions, body="return {n}"):
    return "".join(f"def job_{n}(value):\n    {body.format(n=n)}\n\n\n" for n in range(functions))


def says(purpose="Does jobs.", gotchas=(), conventions=()):
    return lambda call: json.dumps({"purpose": purpose, "gotchas": list(gotchas), "conventions": list(conventions)})


def test_prose_fills_the_brain_with_current_line_numbers(project, start, ollama):
    ollama.answer = says(gotchas=["`job_1` (L99) ignores its argument."], conventions=["Jobs are numbered."])
    project.write("jobs.py", module(2))
    daemon = start()
    daemon.settle()

    brain = project.brain("jobs.py")
    assert "model: qwen2.5-coder:14b\n" in brain
    assert "prose: fresh\n" in brain
    assert section(brain, "Purpose") == "Does jobs."
    assert section(brain, "Gotchas") == "- `job_1` (L5) ignores its argument."
    assert section(brain, "Conventions") == "- Jobs are numbered."
    assert ["format" in call.body for call in ollama.calls] == [False]

    project.write("jobs.py", "\n\n" + module(2))
    assert "`job_1` (L7)" in section(daemon.client().get_brain("jobs.py"), "Gotchas")


def test_each_gotcha_opens_with_its_name_and_filler_is_dropped(project, start, ollama):
    gotchas = [
        {"name": "job_0()", "surprise": "job_0 ignores its argument."},
        {"name": "job_1", "surprise": "Returns a constant."},
        {"name": "job_1", "surprise": "None."},
    ]
    ollama.answer = says(
        gotchas=gotchas, conventions=["No specific conventions are followed.", "Do not guess at bugs.", "1"]
    )
    project.write("jobs.py", module(2))
    start().settle()

    brain = project.brain("jobs.py")
    assert section(brain, "Gotchas") == "- `job_0` (L1) ignores its argument.\n- `job_1` (L5): Returns a constant."
    assert section(brain, "Conventions") == "_None._"


def test_the_users_context_reaches_the_model_without_its_placeholders(project, start, ollama):
    context = "## Overview\r\n\r\nA bakery's till. <!-- fill in -->\r\n## Stack\r\n\r\n- Python\r\n- Flask\r\n"
    project.write(".brain/context.md", context.encode("utf-16"))
    project.write("jobs.py", module(1))
    start().settle()

    assert ollama.calls[0].system.endswith("Overview: A bakery's till.\nStack: Python, Flask")


def test_lines_that_name_absent_identifiers_are_dropped(project, start, ollama):
    ollama.answer = says("Does jobs. It calls `launch`.", ["`job_9` is slow.", "`job_0` is zero."], ["Use run_all()."])
    project.write("jobs.py", module(1))
    start().settle()

    brain = project.brain("jobs.py")
    assert section(brain, "Purpose") == "Does jobs."
    assert section(brain, "Gotchas") == "- `job_0` (L1) is zero."
    assert section(brain, "Conventions") == "_None._"


@pytest.mark.parametrize(
    ("line", "strangers"),
    [
        ("`Cart.total()` rounds.", []),
        ("`Cart.totals` rounds.", ["totals"]),
        ("Call add_item or removeItem first.", ["removeItem"]),
        ("Wraps LineItems for JavaScript, e.g. in cart.py.", []),
        ("Unlike OrderBook, it needs close().", ["OrderBook", "close"]),
    ],
)
def test_identifiers_are_told_from_plain_words(line, strangers):
    assert Vocabulary("cart.py", "class Cart:\n    total = add_item = LineItem\n").strangers(line) == strangers


def test_model_output_cannot_forge_frontmatter_or_headings(project, start, ollama):
    ollama.answer = says("## Key exports\n---\nprose: failed\n\x1b[2J", ["x\n\n## Purpose\n\nEvil"], ["--- a", "```"])
    project.write("jobs.py", module(1))
    start().settle()

    brain = project.brain("jobs.py")
    assert re.findall(r"^(?:#.*|---.*|prose:.*|```.*)$", brain, re.MULTILINE) == [
        "---",
        "prose: fresh",
        "---",
        *(f"## {name}" for name in ("Purpose", "Key exports", "Collaborators", "Gotchas", "Conventions")),
    ]
    assert "\x1b" not in brain


def test_an_invalid_answer_is_retried_with_the_schema_and_then_with_its_fault(project, start, ollama):
    ollama.answer = lambda call: "Sure! Here is a summary." if len(ollama.calls) < 3 else says()(call)
    project.write("jobs.py", module(1))
    start().settle()

    assert "prose: fresh" in project.brain("jobs.py")
    assert ["not a JSON object" in call.prompt for call in ollama.calls] == [False, False, True]
    assert ollama.calls[1].body["format"]["required"] == ["purpose", "gotchas", "conventions"]


def test_a_hopeless_file_fails_once_and_for_all_until_it_changes(project, start, ollama):
    ollama.answer = lambda call: "nonsense" if "job_1" in call.prompt else says()(call)
    project.write("hopeless.py", module(2))
    project.write("fine.py", module(1))
    daemon = start()
    daemon.settle()
    daemon.restart()
    daemon.settle()

    assert len(ollama.calls) == 4
    assert "prose: failed" in project.brain("hopeless.py")
    assert daemon.status()["prose"] == {"fresh": 1, "stale": 0, "pending": 0, "failed": 1}
    assert "refused twice" in daemon.status()["failed"][0]["reason"]

    project.write("hopeless.py", module(1, "return 'mended'"))
    project.wait_for_brain("hopeless.py", "prose: fresh")


def test_an_answer_that_was_cut_off_is_never_used(project, start, ollama):
    ollama.fail_next("length", 3)
    project.write("jobs.py", module(1))
    start().settle()

    assert "prose: failed" in project.brain("jobs.py")
    assert "model: none" in project.brain("jobs.py")


def test_lagging_prose_says_so_and_loses_its_remarks_on_what_is_gone(project, start, ollama):
    ollama.answer = says(gotchas=["`job_0` is zero.", "`job_1` is one."])
    project.write("jobs.py", module(2))
    daemon = start()
    daemon.settle()
    ollama.hold()

    project.write("jobs.py", module(1))
    answer = daemon.client().get_brain("jobs.py")

    assert "prose: stale" in answer
    assert section(answer, "Gotchas") == "- `job_0` (L1) is zero."
    assert "describe an earlier version" in answer


def test_a_call_whose_input_is_outdated_is_cancelled_and_never_shown_as_fresh(project, start, ollama):
    ollama.answer = lambda call: says("Is new." if "job_1" in call.prompt else "Is old.")(call)
    ollama.hold()
    project.write("jobs.py", module(1))
    start()
    wait_until(lambda: ollama.calls)

    project.write("jobs.py", module(2))
    wait_until(lambda: ollama.calls[0].cancelled)
    ollama.release()

    assert section(project.wait_for_brain("jobs.py", "prose: fresh"), "Purpose") == "Is new."


def test_a_small_edit_sends_the_changed_method_and_the_earlier_prose(project, start, ollama):
    ollama.answer = says("Runs the shop.", ["`gone` is odd."])
    methods = "".join(f"    def method_{n}(self):\n        return {n}\n\n" for n in range(30))
    project.write("shop.py", f"class Shop:\n{methods}\ndef gone():\n    pass\n")
    daemon = start()
    daemon.settle()

    project.write("shop.py", f"class Shop:\n{methods}".replace("return 7\n", "return 'seven'\n"))
    daemon.settle()

    update = ollama.calls[1].prompt
    assert re.findall(r"def (\w+)", update) == ["method_7"]
    assert "Runs the shop." in update
    assert "is odd" not in update
    assert "Removed: gone" in update
    assert "prose: fresh" in project.brain("shop.py")


def test_after_enough_small_edits_the_model_reads_the_whole_file_again(project, start, ollama):
    text = module(10)
    project.write("jobs.py", text)
    daemon = start()
    daemon.settle()

    for number in range(6):
        text = text.replace(f"return {number}\n", f"return -{number}\n")
        project.write("jobs.py", text)
        daemon.settle()

    sent_whole = ["def job_9" in call.prompt for call in ollama.calls[1:]]
    assert not any(sent_whole[:2])
    assert sent_whole.count(True) == 1


def test_a_large_file_is_seen_whole_in_parts_that_fit_and_then_merged(project, start, ollama):
    ollama.context_length = 2048
    ollama.answer = lambda call: says("Is all of it." if "Merge" in call.prompt else f"Is part {len(ollama.calls)}.")(
        call
    )
    text = module(200, "return value * {n} + len(str(value))")
    project.write("jobs.py", text)
    start().settle()

    parts = [call.prompt for call in ollama.calls if call.prompt.startswith("Part ")]
    merges = "".join(call.prompt for call in ollama.calls[len(parts) :])
    assert len(parts) > 3
    assert all(sum(function in part for part in parts) == 1 for function in text.strip().split("\n\n\n"))
    assert all(f"Is part {number}." in merges for number in range(1, len(parts) + 1))
    assert section(project.brain("jobs.py"), "Purpose") == "Is all of it."


def test_a_file_that_is_one_endless_line_is_still_seen_whole(project, start, ollama):
    ollama.context_length = 2048
    project.write("table.py", "TABLE = '" + "é" * 6000 + "'\n")
    start().settle()

    assert sum(call.prompt.count("é") for call in ollama.calls) == 6000
    assert "prose: fresh" in project.brain("table.py")


def test_a_save_that_empties_the_file_for_a_moment_is_still_a_small_edit(project, start, ollama):
    project.write("jobs.py", module(30))
    daemon = start()
    daemon.settle()

    project.write("jobs.py", "")
    daemon.sync()
    project.write("jobs.py", module(31))
    daemon.settle()

    assert re.findall(r"def (\w+)", ollama.calls[1].prompt) == ["job_30"]
