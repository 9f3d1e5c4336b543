"""A note or a space has one name, whichever Unicode form it is written in."""

import pytest

from tests.notes.teammates import meet

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"
BOTH_WAYS = pytest.mark.parametrize(("stored", "asked"), [(DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED)])


@BOTH_WAYS
def test_every_tool_finds_the_note_and_its_file_keeps_its_name(notes, stored, asked):
    file, path = f"{stored}/{stored}.md", f"{asked}/{asked}.md"
    notes.disk.write(file, "One\n")

    assert notes.get(path)["content"] == "One\n"
    notes.change("append_document", path, text="Two\n")
    notes.change("edit_document", path, old_text="One", new_text="Zero")
    proposal = notes.change("propose_write", path, content="Zero\nTwo\nThree\n")
    notes.daemon.command("proposals.approve", key=proposal["proposal_id"])
    assert (notes.disk.read(file), notes.listed(space=asked)) == ("Zero\nTwo\nThree\n", [file])

    notes.change("move_document", path, new_path=f"{asked}/moved.md")
    assert notes.found("three", space=asked) == [f"{stored}/moved.md"]
    assert len(notes.history(path)) == 5


@BOTH_WAYS
def test_grants_privacy_and_tasks_hold_for_a_folder_in_the_other_form(notes, stored, asked):
    notes.daemon.command("space.add", key=stored, private=True)
    insider = notes.holder("insider", **{asked: "all"})
    notes.disk.write(f"{asked}/pay.md", "Salaries\n")
    insider.ask("create_task", space=asked, title="Raise them")

    assert (insider.listed(), notes.listed()) == ([f"{asked}/pay.md"], [])
    assert insider.get(f"{stored}/pay.md")["content"] == "Salaries\n"
    assert [task["space"] for task in insider.ask("list_tasks", space=asked)["tasks"]] == [stored]
    assert insider.ask("list_spaces")["spaces"] == [stored]


def test_twins_that_exist_both_stay_reachable(notes):
    for name in (COMPOSED, DECOMPOSED):
        notes.disk.write(f"{name}.md", ascii(name))

    assert all(notes.get(f"{name}.md")["content"] == ascii(name) for name in (COMPOSED, DECOMPOSED))


def test_teammates_who_append_to_both_forms_get_one_note(ann, bob):
    for teammate, name in ((ann, COMPOSED), (bob, DECOMPOSED)):
        teammate.daemon.command("space.add", key=name)
        teammate.append(f"{name}/{name}.md", f"{name!a}\n")
    meet(ann, bob)

    assert ann.listed() == bob.listed() == [f"{COMPOSED}/{COMPOSED}.md"]
    assert bob.text(f"{DECOMPOSED}/{DECOMPOSED}.md") == f"{COMPOSED!a}\n{DECOMPOSED!a}\n"
