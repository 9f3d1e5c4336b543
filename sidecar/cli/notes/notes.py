"""`sidecar notes`: the shared notes, for people."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from sidecar.api import notes as api
from sidecar.api.access import ListSpaces
from sidecar.api.notes import CommitSave, PrepareNotesFolder
from sidecar.api.operation import Operation, R
from sidecar.cli.lifecycle import stopped
from sidecar.cli.options import AsJson, Root, ask, ask_running, report
from sidecar.cli.output import local_time, print_diff, print_json, print_note, print_table, say
from sidecar.client.location import Location, locate
from sidecar.errors import InvalidRequest, NotFound, SidecarError
from sidecar.files import stamp_of
from sidecar.system.programs import command_words, run_on_file
from sidecar.text import counted, decode

Note = Annotated[str, typer.Argument(metavar="PATH", help="The note, such as shared/decisions.md.")]
app = typer.Typer(help="Read, search and mend the notes that people and agents share.", no_args_is_help=True)


def _named(space: str | None) -> str | None:
    """An agent's empty `space` means any, but here it is more likely a shell variable that is not set."""
    if space == "":
        raise NotFound("There is no space ``; name one, or leave --space out.")
    return space


Space = Annotated[str | None, typer.Option("--space", help="Only this space.", callback=_named)]
Message = Annotated[str | None, typer.Option("--message", "-m", help="The commit message.")]
Source = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from here, not standard input.")]
Expected = Annotated[str | None, typer.Option("--expect", metavar="COMMIT", help="The commit that you read it at.")]

_SHORT = 10


def path(root: Root = None, as_json: AsJson = False) -> None:
    """Print the folder that holds the notes."""
    folder = _ready_folder(locate(root))
    if as_json:
        print_json({"folder": folder})
    else:
        print(folder)


def edit(note: Note, root: Root = None) -> None:
    """Open a note, new or not, in $VISUAL or $EDITOR."""
    from sidecar.config.load import load_settings
    from sidecar.notes.paths import checked_path, real_path, refuse_twin, refuse_unportable, space_of
    from sidecar.system.paths import as_on_disk

    location, editor = locate(root), _editor()
    folder = _ready_folder(location)
    typed = Path(os.path.realpath(note))
    given = typed.relative_to(folder).as_posix() if typed.is_file() and typed.is_relative_to(folder) else note
    checked = checked_path(given, load_settings(location, os.environ).settings.limits.key_characters)
    name = real_path(folder, as_on_disk(folder, checked))
    refuse_unportable(folder, name)
    file = folder / name
    _check_space(location, folder, space_of(name))
    refuse_twin(folder, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    before = stamp_of(file)
    try:
        status = run_on_file(editor, file)
    except OSError as error:
        raise SidecarError(f"The editor `{editor[0]}` cannot be run ({error.strerror}); set $EDITOR.") from None
    if file.exists() and stamp_of(file) != before:
        _report_save(location, name)
    if status:
        raise SidecarError(f"The editor `{editor[0]}` ended with status {status}.")


def _editor() -> list[str]:
    command = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not command:
        raise InvalidRequest("Neither $VISUAL nor $EDITOR is set; set one, or open the folder of `sidecar notes path`.")
    try:
        return [command] if os.path.isfile(command) else command_words(command)
    except ValueError as error:
        raise InvalidRequest(f"The editor `{command}` is no command ({error}); mend $VISUAL or $EDITOR.") from None


def _check_space(location: Location, folder: Path, space: str) -> None:
    """A new top folder would be an open space, so a slip in a private one's name must not make it."""
    from sidecar.system.paths import composed

    if (folder / space).is_dir():
        return
    if all(composed(each.key) != composed(space) for each in _ask_briefly(location, ListSpaces())):
        raise InvalidRequest(f"There is no space `{space}`; check the spelling, or add it with `sidecar space add`.")


def _report_save(location: Location, name: str) -> None:
    if ask_running(location, PrepareNotesFolder()) is None:
        say(f"Saved {name}. Sidecar is not running, and commits it when it next starts.")
    elif warning := ask(location, CommitSave(path=name)):
        raise SidecarError(warning)
    else:
        say(f"Saved and committed {name}.")


def _ready_folder(location: Location) -> Path:
    """The folder, with the notes in it and git ready. Only the daemon lays it out, so it may run for a moment."""
    from sidecar.config.load import load_settings
    from sidecar.daemon.set_up import move_notes_if_due
    from sidecar.notes.storage.folder import folder_of

    loaded = load_settings(location, os.environ)
    move_notes_if_due(location, loaded)
    if (in_use := ask_running(location, PrepareNotesFolder())) is not None:
        return in_use
    folder = folder_of(location, loaded)
    if (folder.history or folder.pointer).exists() and folder.is_laid_out():
        return folder.path
    return _ask_briefly(location, PrepareNotesFolder())


def _ask_briefly(location: Location, asked: Operation[R]) -> R:
    """A daemon that is started for this is stopped again."""
    if (answer := ask_running(location, asked)) is not None:
        return answer
    was_stopped = location.stopped_marker.exists()
    try:
        return ask(location, asked)
    finally:
        with stopped(location):
            if not was_stopped:
                location.stopped_marker.unlink(missing_ok=True)


@app.command("list")
def list_notes(
    space: Space = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="Those that were deleted, the latest first.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the notes."""
    documents = ask(locate(root), api.ListNotes(space=space, deleted=deleted))
    if as_json:
        print_json({"documents": documents})
        return
    if deleted:
        gone = [(each.path, each.title, local_time(each.modified_at), each.deleted_by) for each in documents]
        print_table(("path", "title", "deleted", "by"), gone, empty="No note has been deleted.")
        return
    rows = [(each.path, each.title, local_time(each.modified_at), _state_of(each)) for each in documents]
    empty = "No notes yet. Run `sidecar notes edit PATH`, or save a .md file in `sidecar notes path`."
    print_table(("path", "title", "modified", "state"), rows, empty=empty)


@app.command()
def show(
    path: Note,
    section: Annotated[str | None, typer.Option("--section", help="Only what stands under this heading.")] = None,
    commit: Annotated[str | None, typer.Option("--commit", help="The note as it was at this commit.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show a note."""
    note = ask(locate(root), api.ReadNote(path=_as_note(root, path), section=section, commit=commit))
    if as_json:
        fields = {name: value for name, value in vars(note).items() if name not in ("commit", "is_section")}
        print_json(fields | ({"partial": True} if note.is_section else {"git_commit": note.commit}))
        return
    print_note(note.content)
    if note.backlinks:
        say(f"Linked from {', '.join(each.path for each in note.backlinks)}.", stderr=True)
    if note.dead_links:
        say(f"Dead links: {', '.join(note.dead_links)}.", "yellow", stderr=True)
    if note.outdated:
        say("Outdated: code that this note cites has changed.", "yellow", stderr=True)
    _print_changes(note.changes, stderr=True)
    if note.warning:
        say(note.warning, "yellow", stderr=True)


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help='Words, or a "phrase" in double quotes.')],
    space: Space = None,
    limit: Annotated[int, typer.Option("--limit", min=1, max=1000, help="The most notes to show.")] = 10,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Search the notes, best first."""
    hits = ask(locate(root), api.SearchNotes(query=" ".join(query), space=space, limit=limit))
    if as_json:
        print_json({"hits": hits})
        return
    rows = [(hit.path, f"(outdated) {hit.snippet}" if hit.outdated else hit.snippet) for hit in hits]
    print_table(("path", "passage"), rows, empty="No note has that.")


@app.command()
def outdated(space: Space = None, root: Root = None, as_json: AsJson = False) -> None:
    """Show the notes whose code has changed since they were written, and how."""
    documents = ask(locate(root), api.ListNotes(space=space, outdated=True, in_detail=True))
    if as_json:
        print_json({"documents": documents})
        return
    for note in documents:
        say(note.path, "bold")
        _print_changes(note.changes or [])
    if documents:
        say("Edit each passage, or run `sidecar notes confirm PATH` if it still holds.", stderr=True)
    else:
        say("No note is outdated.")


@app.command()
def confirm(
    path: Note,
    only: Annotated[list[str] | None, typer.Argument(help="Only these citations, or lines of the note.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Say that a note still holds for the changes that you were shown. Renamed or moved code gets its new spelling."""
    done = ask(locate(root), api.ConfirmNote(path=_as_note(root, path), only=only))
    names = {name: sorted({each.citation for each in getattr(done, name)}) for name in ("confirmed", "dead", "unseen")}
    if as_json:
        print_json({"path": path, **names, "respelt": {each.citation: each.now for each in done.confirmed if each.now}})
    else:
        _print_changes([] if done.was_shown else done.confirmed)
        for citation, now in {each.citation: each.now for each in done.confirmed}.items():
            say(f"{path} is confirmed for {citation}" + (f", and now cites it as {now}." if now else "."))
        if not (done.confirmed or done.dead):
            say(f"{path} was not outdated.")
        for citation in names["dead"]:
            say(f"The citation {citation} is dead: there is no such code. Edit or remove its passage.", "yellow")
        for citation in names["unseen"]:
            say(f"{citation} has changed since you were shown the note; see `sidecar notes outdated`.", "yellow")
    if done.unseen or any(each.state is api.CodeState.GONE for each in done.dead):
        raise typer.Exit(1)


@app.command()
def check(space: Space = None, root: Root = None, as_json: AsJson = False) -> None:
    """List dead links and citations. It exits 1 if there are any."""
    notes = ask(locate(root), api.CheckNotes(space=space))
    if as_json:
        print_json({"documents": notes})
    else:
        rows = []
        for note in notes:
            rows += [(note.path, link, "no such note") for link in note.links]
            rows += [(note.path, each.citation, _fate_of(each)) for each in note.citations]
        print_table(("note", "dead link or citation", "why"), rows, empty="No link or citation is dead.")
    if notes:
        raise typer.Exit(1)


@app.command()
def history(
    path: Note,
    limit: Annotated[int, typer.Option("--limit", min=1, max=100_000, help="The most commits to show.")] = 50,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show who changed a note, when and why, even after it was deleted."""
    commits = ask(locate(root), api.NoteHistory(path=_as_note(root, path), limit=limit))
    if as_json:
        print_json({"commits": commits})
        return
    rows = [
        (each.commit[:_SHORT], local_time(each.date), each.author, each.message.partition("\n")[0]) for each in commits
    ]
    print_table(("commit", "date", "author", "message"), rows, empty="It has no history.")


@app.command()
def diff(
    path: Note,
    since: Annotated[str | None, typer.Argument(metavar="[FROM]", help="Default: before the last change.")] = None,
    until: Annotated[str | None, typer.Argument(metavar="[TO]", help="Default: now.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show how a note changed between two commits."""
    text = ask(locate(root), api.DiffNote(path=_as_note(root, path), since=since, until=until))
    if as_json:
        print_json({"path": path, "diff": text})
    else:
        print_diff(text)


@app.command()
def revert(
    path: Note,
    commit: Annotated[str | None, typer.Argument(help="Go back to this commit. Default: undo the last change.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Bring back an earlier version of a note, or a deleted one, as a new commit."""
    _change(root, as_json, api.RevertNote(path=_as_note(root, path), commit=commit), "Reverted")


@app.command()
def restore(path: Note, root: Root = None, as_json: AsJson = False) -> None:
    """Bring back a deleted note. `sidecar notes list --deleted` names them."""
    _change(root, as_json, api.RestoreNote(path=_as_note(root, path)), "Restored")


@app.command()
def write(
    path: Note,
    source: Source = None,
    message: Message = None,
    expected: Expected = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Create a note, or with --expect replace one. Saving a file in the knowledge folder does the same."""
    text, message = _text_from(source), message or f"Write {path}"
    asked = api.WriteNote(path=_as_note(root, path), content=text, commit_message=message, expected_git_commit=expected)
    _change(root, as_json, asked, "Wrote")


@app.command()
def append(
    path: Note, source: Source = None, message: Message = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Add lines to the end of a note."""
    text, message = _text_from(source), message or f"Append to {path}"
    _change(
        root, as_json, api.AppendToNote(path=_as_note(root, path), text=text, commit_message=message), "Appended to"
    )


@app.command()
def move(
    path: Note,
    new_path: Annotated[str, typer.Argument(help="Its new path.")],
    message: Message = None,
    yes: Annotated[bool, typer.Option("--yes", help="Move it even out of a private space.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Rename a note. Its history and the links to it follow."""
    old, new, message = _as_note(root, path), _as_note(root, new_path), message or f"Move {path} to {new_path}"
    report(root, as_json, api.MoveNote(path=old, new_path=new, commit_message=message, may_expose=yes), _print_move)


@app.command()
def delete(
    path: Note, message: Message = None, expected: Expected = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Delete a note. `sidecar notes restore` brings it back."""
    message = message or f"Delete {path}"
    asked = api.DeleteNote(path=_as_note(root, path), commit_message=message, expected_git_commit=expected)
    _change(root, as_json, asked, "Deleted")


@app.command()
def sync(
    rejoin: Annotated[bool, typer.Option("--rejoin", help="Push commits again that the remote has lost.")] = False,
    allow_secrets: Annotated[bool, typer.Option("--allow-secrets", help="Push what looks like a secret.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Fetch, merge and push the notes now, through knowledge.remote."""
    done = ask(locate(root), api.SyncNotes(rejoin=rejoin, allow_secrets=allow_secrets))
    status, sent, received = done.status, done.sent, done.received
    if as_json:
        print_json({name: value for name, value in vars(done).items() if name != "status"} | vars(status))
        return
    moved = f"Sent {counted(sent, 'commit')} and received {received:,}. " if sent or received else ""
    say(f"{moved}The notes are in step with {status.remote} ({status.branch}).")
    for path in done.conflicts:
        say(f"{path} has a conflict, and both versions are kept; see `sidecar proposals list`.", "yellow")
    for path in done.set_apart:
        say(f"Two versions of a file could not be merged; one is kept as {path}.", "yellow")
    if status.private_spaces:
        say(f"Whoever can read the remote can read the private spaces too: {', '.join(status.private_spaces)}.")
    if held := ", ".join(status.held_spaces):
        say(f"These private spaces stay on this machine: {held}. To share one, name it in knowledge.push_private.")


def _as_note(root: Path | None, path: str) -> str:
    """Takes the path of a file in the default folder too, as the shell completes it."""
    folder, file = locate(root).notes_folder, Path(os.path.abspath(path))
    is_meant = file.is_relative_to(folder) and (file.is_file() or not Path.cwd().is_relative_to(folder))
    return file.relative_to(folder).as_posix() if is_meant else path


def _print_move(moved: api.Moved) -> None:
    say(f"Moved to {moved.path} in commit {moved.commit[:_SHORT]}.")
    if moved.relinked:
        say(f"The links in {counted(len(moved.relinked), 'note')} have followed.")
    if moved.not_relinked:
        say(f"The links in {', '.join(moved.not_relinked)} could not follow; see `sidecar notes check`.", "yellow")


def _print_changes(changes: list[api.CodeChange], *, stderr: bool = False) -> None:
    for change in changes:
        lines = f"line{'s' * (len(change.lines) > 1)} {', '.join(map(str, change.lines))}"
        say(f"  {change.citation} ({lines}): {_fate_of(change)}", "yellow", stderr=stderr)
        if change.diff:
            print_diff(change.diff.split("\n", 2)[-1], stderr=stderr)


def _fate_of(change: api.CodeChange) -> str:
    if change.state is api.CodeState.DEAD:
        return f"no such code; perhaps {change.now}" if change.now else "no such code"
    return f"{change.state}, now {change.now}" if change.now else change.state


def _state_of(document: api.Listed) -> list[str] | None:
    flags = {"outdated": document.outdated, "uncommitted save": document.git_status != "clean"}
    return [name for name, is_set in flags.items() if is_set] or None


def _text_from(source: Path | None) -> str:
    if source is None and sys.stdin.isatty():
        raise InvalidRequest("There is no text; pipe it in, or name a file with --file.")
    text = decode(source.read_bytes() if source else sys.stdin.buffer.read())
    if text is None:
        raise InvalidRequest(f"{source or 'The input'} is not text; give Markdown.")
    return text


def _change(root: Path | None, as_json: bool, asked: Operation[api.Written], verb: str) -> None:
    report(root, as_json, asked, lambda written: say(f"{verb} {written.path} in commit {written.commit[:_SHORT]}."))


app.command()(path)
app.command()(edit)
