"""`sidecar notes`: the shared notes, for people."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sidecar.cli.notes import folder
from sidecar.cli.notes.folder import Note
from sidecar.cli.notes.output import print_diff, print_note
from sidecar.cli.options import AsJson, Root, ask_daemon
from sidecar.cli.output import local_time, print_json, print_table, say
from sidecar.client.location import Location, locate
from sidecar.errors import InvalidRequest
from sidecar.text import counted, decode

app = typer.Typer(help="Read, search and mend the notes that people and agents share.", no_args_is_help=True)

Space = Annotated[str | None, typer.Option("--space", help="Only this space.")]
Message = Annotated[str | None, typer.Option("--message", "-m", help="The commit message.")]
Source = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from here, not standard input.")]
Expected = Annotated[str | None, typer.Option("--expect", metavar="COMMIT", help="The commit that you read it at.")]

_SHORT = 10


@app.command("list")
def list_notes(space: Space = None, root: Root = None, as_json: AsJson = False) -> None:
    """List the notes."""
    documents = _ask(root, "list", space=space)
    if as_json:
        print_json({"documents": documents})
        return
    rows = [(each["path"], each["title"], local_time(each["modified_at"]), _state_of(each)) for each in documents]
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
    note = _ask(root, "show", given=path, section=section, commit=commit)
    if as_json:
        version, is_section = note.pop("commit"), note.pop("is_section")
        print_json(note | ({"partial": True} if is_section else {"git_commit": version}))
        return
    print_note(note["content"])
    if note["outdated"]:
        say(f"Outdated: {', '.join(note['outdated'])} changed after this was saved.", "yellow", stderr=True)
    if note["warning"]:
        say(note["warning"], "yellow", stderr=True)


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help='Words, or a "phrase" in double quotes.')],
    space: Space = None,
    limit: Annotated[int, typer.Option("--limit", min=1, max=1000, help="The most notes to show.")] = 10,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Search the notes, best first."""
    hits = _ask(root, "search", text=" ".join(query), space=space, limit=limit)
    if as_json:
        print_json({"hits": hits})
        return
    print_table(("path", "passage"), [(hit["path"], hit["snippet"]) for hit in hits], empty="No note has that.")


@app.command()
def outdated(space: Space = None, root: Root = None, as_json: AsJson = False) -> None:
    """List the notes whose code has changed since they were saved."""
    documents = _ask(root, "list", space=space, outdated=True)
    if as_json:
        print_json({"documents": documents})
        return
    rows = [(each["path"], each["outdated"]) for each in documents]
    print_table(("path", "changed or gone"), rows, empty="No note is outdated.")
    if rows:
        say("Edit each, or run `sidecar notes confirm PATH` if it still holds.", stderr=True)


@app.command()
def confirm(path: Note, root: Root = None, as_json: AsJson = False) -> None:
    """Say that an outdated note still holds for the code as it is now."""
    was_outdated = _ask(root, "confirm", given=path)
    if as_json:
        print_json({"path": path, "confirmed": was_outdated})
    else:
        say(f"{path} is confirmed for {', '.join(was_outdated)}." if was_outdated else f"{path} was not outdated.")


@app.command()
def history(
    path: Note,
    limit: Annotated[int, typer.Option("--limit", min=1, max=100_000, help="The most commits to show.")] = 50,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show who changed a note, when and why, even after it was deleted."""
    commits = _ask(root, "history", given=path, limit=limit)
    if as_json:
        print_json({"commits": commits})
        return
    rows = [
        (each["commit"][:_SHORT], local_time(each["date"]), each["author"], each["message"].partition("\n")[0])
        for each in commits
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
    text = _ask(root, "diff", given=path, since=since, until=until)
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
    _report("Reverted", _ask(root, "revert", given=path, commit=commit), as_json)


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
    change = {"content": _text_from(source), "message": message or f"Write {path}", "expected": expected}
    _report("Wrote", _ask(root, "write", given=path, **change), as_json)


@app.command()
def append(
    path: Note, source: Source = None, message: Message = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Add lines to the end of a note."""
    change = {"text": _text_from(source), "message": message or f"Append to {path}"}
    _report("Appended to", _ask(root, "append", given=path, **change), as_json)


@app.command()
def move(
    path: Note,
    new_path: Annotated[str, typer.Argument(help="Its new path.")],
    message: Message = None,
    yes: Annotated[bool, typer.Option("--yes", help="Move it even out of a private space.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Rename a note, keeping its history."""
    change = {"new_given": new_path, "message": message or f"Move {path} to {new_path}"}
    _report("Moved to", _ask(root, "move", given=path, may_expose=yes, **change), as_json)


@app.command()
def delete(
    path: Note, message: Message = None, expected: Expected = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Delete a note. `sidecar notes revert` brings it back."""
    _report(
        "Deleted", _ask(root, "delete", given=path, message=message or f"Delete {path}", expected=expected), as_json
    )


@app.command()
def sync(
    rejoin: Annotated[bool, typer.Option("--rejoin", help="Push commits again that the remote has lost.")] = False,
    allow_secrets: Annotated[bool, typer.Option("--allow-secrets", help="Push what looks like a secret.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Fetch, merge and push the notes now, through knowledge.remote."""
    done = _ask(root, "sync", rejoin=rejoin, allow_secrets=allow_secrets)
    standing = done.pop("standing")
    if as_json:
        print_json(done | standing)
        return
    sent, received = done["sent"], done["received"]
    moved = f"Sent {counted(sent, 'commit')} and received {received:,}. " if sent or received else ""
    say(f"{moved}The notes are in step with {standing['remote']} ({standing['branch']}).")
    for path in done["conflicts"]:
        say(f"{path} has a conflict, and both versions are kept; see `sidecar proposals list`.", "yellow")
    for path in done["set_apart"]:
        say(f"Two versions of a file could not be merged; one is kept as {path}.", "yellow")
    if standing["private_spaces"]:
        say(f"Whoever can read the remote can read the private spaces too: {', '.join(standing['private_spaces'])}.")
    if standing["held_spaces"]:
        held = ", ".join(standing["held_spaces"])
        say(f"These private spaces stay on this machine: {held}. To share one, name it in knowledge.push_private.")


def _ask(root: Path | None, command: str, **arguments: object) -> Any:
    location = locate(root)
    paths = {name: _as_note(location, str(arguments[name])) for name in ("given", "new_given") if name in arguments}
    return ask_daemon(location, f"notes.{command}", arguments | paths)


def _as_note(location: Location, path: str) -> str:
    """Takes the path of a file in the default folder too, as the shell completes it."""
    folder, file = location.notes_folder, Path(os.path.abspath(path))
    is_meant = file.is_relative_to(folder) and (file.is_file() or not Path.cwd().is_relative_to(folder))
    return file.relative_to(folder).as_posix() if is_meant else path


def _state_of(document: dict[str, Any]) -> list[str] | None:
    flags = {"outdated": document["outdated"], "uncommitted save": document["git_status"] != "clean"}
    return [name for name, is_set in flags.items() if is_set] or None


def _text_from(source: Path | None) -> str:
    if source is None and sys.stdin.isatty():
        raise InvalidRequest("There is no text; pipe it in, or name a file with --file.")
    text = decode(source.read_bytes() if source else sys.stdin.buffer.read())
    if text is None:
        raise InvalidRequest(f"{source or 'The input'} is not text; give Markdown.")
    return text


def _report(verb: str, written: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json(written)
    else:
        say(f"{verb} {written['path']} in commit {written['commit'][:_SHORT]}.")


app.command()(folder.path)
app.command()(folder.edit)
