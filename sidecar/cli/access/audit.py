"""`sidecar audit`: who did what, and whether the record of it is intact."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from sidecar.api.audit import AuditFilter, ChainCheck, ListAudit, PageAudit, Record, ShowRecord, VerifyAudit
from sidecar.cli.options import AsJson, Root, ask, past_moment, report, span_seconds
from sidecar.cli.output import local_time, print_fields, print_table, say
from sidecar.client.location import Location, locate
from sidecar.errors import Conflict, SidecarError
from sidecar.text import counted, printable

app = typer.Typer(help="The log of every change, denial, sign-in and read of a note.", no_args_is_help=True)

RECORDS_A_PAGE = 2000
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")

Actor = Annotated[str | None, typer.Option("--actor", metavar="NAME", help="Only this principal's.")]
Action = Annotated[str | None, typer.Option("--action", metavar="START", help="Such as `note` or `note.write`.")]
Space = Annotated[str | None, typer.Option("--space", metavar="SPACE", help="Only in this space.")]
Target = Annotated[str | None, typer.Option("--target", metavar="START", help="A note, folder, tool, name or id.")]
Denied = Annotated[bool, typer.Option("--denied", help="Only what was refused.")]
Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help="Such as 2h or 2027-01-31.")]
Until = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="Only before then.")]


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


@app.command("list")
def list_records(
    actor: Actor = None,
    action: Action = None,
    space: Space = None,
    target: Target = None,
    denied: Denied = False,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000, help="How many of the newest.")] = 50,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the newest records, oldest first."""
    wanted = _narrowed(AuditFilter(actor=actor, action=action, space=space, target=target), denied, since, until)
    records = report(root, as_json, ListAudit(wanted=wanted, limit=limit), _print_records)
    if len(records) == limit and records[0].number > 1 and not as_json:
        say(f"These are the newest {limit:,}; --limit shows more.", "dim", stderr=True)


@app.command()
def show(
    named: Annotated[str, typer.Argument(metavar="NUMBER", help="The record's number or id.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show one record whole."""
    report(root, as_json, ShowRecord(named=named), lambda record: print_fields(_flat(record)))


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="A new file. Default: standard output.")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, help="Default: csv for a .csv file, else jsonl.")
    ] = None,
    actor: Actor = None,
    action: Action = None,
    space: Space = None,
    target: Target = None,
    denied: Denied = False,
    since: Since = None,
    until: Until = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write every matching record as a line of JSON, or as CSV that is safe to open in a spreadsheet."""
    wanted = _narrowed(AuditFilter(actor=actor, action=action, space=space, target=target), denied, since, until)
    records = _all_records(locate(root), wanted)
    is_csv = form is Format.CSV if form else not as_json and file is not None and file.suffix.lower() == ".csv"
    if file is None:
        _write(records, sys.stdout, is_csv)
    else:
        say(f"Wrote {counted(_save(records, file, is_csv), 'record')} to {file}.", stderr=True)


@app.command()
def verify(
    checkpoint: Annotated[
        str | None, typer.Option(metavar="NUMBER:HASH", help="What an earlier verify printed, to check against.")
    ] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Check that no record was changed, removed or put in."""
    verdict = report(root, as_json, VerifyAudit(checkpoint=checkpoint), _print_verdict)
    if verdict.fault:
        raise SidecarError(f"The audit log is not intact: {verdict.fault}; compare it with a backup or an export.")


def _narrowed(wanted: AuditFilter, denied: bool, since: str | None, until: str | None) -> AuditFilter:
    (start, start_ago), (end, end_ago) = _moment_or_span(since), _moment_or_span(until)
    outcome = "denied" if denied else None
    return replace(wanted, outcome=outcome, since=start, since_ago=start_ago, until=end, until_ago=end_ago)


def _moment_or_span(when: str | None) -> tuple[float | None, float | None]:
    """A span is left for the daemon to count back, since a team's log goes by the database's clock."""
    if when is None:
        return None, None
    try:
        return None, span_seconds(when)
    except typer.BadParameter:
        return past_moment(when), None


def _print_records(records: list[Record]) -> None:
    headings = ("number", "time", "actor", "action", "outcome", "space", "target")
    cells = (
        (each.number, local_time(each.at), each.actor, each.action, each.outcome, each.space, each.target)
        for each in records
    )
    print_table(headings, cells, empty="No audit record matches.")


def _print_verdict(verdict: ChainCheck) -> None:
    if not verdict.fault:
        say(f"The audit log is intact: {counted(verdict.records, 'record')}.", "green")
        say(f"Checkpoint: {verdict.checkpoint}")
        say("Keep that elsewhere and pass it to --checkpoint next time, to catch a log that was rewritten whole.")


def _all_records(location: Location, wanted: AuditFilter) -> Iterator[Record]:
    number = 0
    while page := ask(location, PageAudit(wanted=wanted, number=number, limit=RECORDS_A_PAGE)):
        yield from page
        number = page[-1].number


def _save(records: Iterable[Record], file: Path, is_csv: bool) -> int:
    """An export that fails midway leaves no file, since a part would pass for the whole."""
    try:
        file.touch(0o600, exist_ok=False)
    except FileExistsError:
        raise Conflict(f"{file} exists already; remove it or choose another name.") from None
    try:
        # Without the mark, Excel reads the file in the system's code page.
        with file.open("w", encoding="utf-8-sig" if is_csv else "utf-8", newline="") as output:
            return _write(records, output, is_csv)
    except BaseException:
        file.unlink(missing_ok=True)
        raise


def _write(records: Iterable[Record], output: TextIO, is_csv: bool) -> int:
    table = csv.DictWriter(output, [each.name for each in fields(Record)], quoting=csv.QUOTE_ALL)
    if is_csv:
        table.writeheader()
    count = 0
    for record in records:
        count += 1
        if is_csv:
            table.writerow({name: _inert(value) for name, value in _flat(record).items()})
        else:
            output.write(json.dumps(vars(record)) + "\n")
    return count


def _flat(record: Record) -> dict[str, object]:
    return vars(record) | {"details": json.dumps(record.details, ensure_ascii=False)}


def _inert(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
