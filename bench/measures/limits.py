"""How quickly input past each default limit is refused, and whether the refusal names the setting.

Eleven calls each through the proxy, just past and far past each default limit. The answer must name the setting, the
connection must survive, and nothing may reach the model.
"""

import statistics

from bench.figures import Figure, require, spread
from bench.repository import timed

_RUNS = 11
_QUICK_SECONDS = 0.25
_MEBIBYTE = 1024 * 1024
_KEY = "limits.key_characters"


def run(lab):
    files = {"cart.py": b"class Cart:\n    pass\n", "over.py": _code(_MEBIBYTE + 1), "huge.py": _code(50 * _MEBIBYTE)}
    model = lab.stand_in()
    repository = lab.repository(files, model)
    skipped = {each["path"] for each in repository.finish_prose()["skipped"]}
    require(skipped == {"over.py", "huge.py"}, f"`status` lists {sorted(skipped)} as skipped, not the two large files.")
    editor = repository.proxy()
    calls = len(model.calls)
    for label, setting, tool, arguments in _cases():
        seconds, answers = zip(*(timed(_answer, editor, tool, arguments) for _ in range(_RUNS)), strict=True)
        is_named = all(setting in answer for answer in answers)
        result = spread(seconds) + ("" if is_named else f", without naming `{setting}`")
        is_met = is_named and statistics.median(seconds) <= _QUICK_SECONDS
        data = {"s": seconds, "answer": answers[0][:500]}
        yield Figure(f"refusing {label}", result, f"{_QUICK_SECONDS * 1000:g} ms, by name", is_met, data)
        require("class Cart" in editor.get_brain("cart.py"), f"The connection did not outlive {label}.")
    require(len(model.calls) == calls, "A refused call reached the model.")


def _cases():
    """For each limit, input just past it and input far past it."""
    for size, path in (("1 MB and a byte", "over.py"), ("50 MB", "huge.py")):
        yield f"a source file of {size}", "limits.source_bytes", "get_brain", {"paths": [path]}
    for size, length in (("2 MB and a byte", 2 * _MEBIBYTE + 1), ("3.5 MB", 7 * _MEBIBYTE // 2)):
        yield f"a note of {size}", "limits.note_bytes", "write_document", _note("shared/long.md", length)
    for size, length in (("just over 4 MB", 4 * _MEBIBYTE), ("16 MB", 16 * _MEBIBYTE)):
        yield f"a message of {size}", "limits.message_bytes", "write_document", _note("shared/long.md", length)
    for count in (201, 100_000):
        arguments = {"prompts": ["Name a colour."] * count}
        yield f"a batch of {count:,} prompts", "limits.batch_prompts", "codebrain_batch_generate", arguments
    for length in (513, 1_000_000):
        arguments = {"space": "shared", "resource_key": ("repo:" + "*a" * length)[:length]}
        yield f"a key of {length:,} characters", _KEY, "claim_resource", arguments
    yield "a note's path of 513 characters", _KEY, "write_document", _note("shared/" + "a/" * 251 + "b.md", 10)


def _code(size):
    return (b"value = 1\n" * (size // 10 + 1))[:size]


def _note(path, length):
    return {"path": path, "content": ("word " * length)[:length], "commit_message": "Write a note"}


def _answer(editor, tool, arguments):
    """The text of a refusal, whether the protocol or the tool gave it; nothing if the call succeeded."""
    answer = editor.answer_to(editor.send("tools/call", {"name": tool, "arguments": arguments}))
    if "error" in answer:
        return answer["error"]["message"]
    return answer["result"]["content"][0]["text"] if answer["result"].get("isError") else ""
