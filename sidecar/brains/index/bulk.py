"""Parses many files on every core: in worker processes, and on the calling thread whenever they have nothing for it.

So a scan ends even where the workers, at their low priority, get no time at all.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sidecar.brains.index.look import Look
from sidecar.brains.index.parse_source import Extract, Parsed, parse_source
from sidecar.brains.index.read_source import SourceFile
from sidecar.system.workers import Workers, in_a_worker, usable_cores

# Starting a process costs about as much as parsing this many files.
WORTH_A_WORKER = 100
_AT_ONCE = 16
# Enough to keep the workers busy while the daemon loads its features.
_MOST_FILES_AHEAD = 1000
_MOST_BYTES_AHEAD = 10_000_000


def parsed_in_batches(
    looks: Iterable[Look], size: int, extracts: Sequence[Extract[Any]], may_scan: threading.Event
) -> Generator[list[Look], None, None]:
    """Roughly in their order, with their extracts kept. One that could not be parsed comes back as it was."""
    batch: list[Look] = []
    for look in _parsed(iter(looks), extracts, may_scan):
        batch.append(look)
        if len(batch) >= size:
            yield _with_extracts_kept(batch, extracts)
            batch = []
    yield _with_extracts_kept(batch, extracts)


def parse_in_a_worker(look: Look, extracts: Sequence[Extract[Any]]) -> None:
    """Waits for it. One that could not be parsed stays as it was."""
    if arguments := _arguments_for(look):
        look.parsed = in_a_worker(_parser(extracts), look.finding.path, *arguments)
        _with_extracts_kept([look], extracts)


def _parser(extracts: Sequence[Extract[Any]]) -> Callable[[SourceFile, float, bool], Parsed]:
    return partial(parse_source, [extract.make for extract in extracts])


def _arguments_for(look: Look) -> tuple[SourceFile, float, bool] | None:
    """None if there is nothing to parse."""
    if look.is_new and look.source and look.stamp:
        return look.source, look.stamp.mtime_ns / 1e9, look.is_doc
    return None


def _with_extracts_kept(looks: list[Look], extracts: Sequence[Extract[Any]]) -> list[Look]:
    if made := [look.parsed.extracts for look in looks if look.parsed]:
        for extract, values in zip(extracts, zip(*made, strict=True), strict=True):
            extract.keep(values)
    return looks


def _parsed(looks: Iterator[Look], extracts: Sequence[Extract[Any]], may_scan: threading.Event) -> Iterator[Look]:
    parse = _parser(extracts)
    ahead: dict[str, tuple[Look, tuple[SourceFile, float, bool]]] = {}
    jobs = bytes_ahead = 0
    spare_cores = usable_cores() - 1
    with Workers(parse, _AT_ONCE) as workers:
        while True:
            has_room = len(ahead) < _MOST_FILES_AHEAD and bytes_ahead < _MOST_BYTES_AHEAD
            if has_room and (look := next(looks, None)):
                if arguments := _arguments_for(look):
                    ahead[look.finding.path] = (look, arguments)
                    bytes_ahead += len(arguments[0].data)
                    jobs += 1
                    workers.add(look.finding.path, *arguments)
                    workers.hire(min(spare_cores, jobs // WORTH_A_WORKER))
                    continue
                may_scan.wait()
            elif ahead:
                may_scan.wait()
                path, parsed = workers.take(wait=False)
                look, arguments = ahead.pop(path)
                bytes_ahead -= len(arguments[0].data)
                # The caller meets the same failure, and knows what to make of it.
                with suppress(Exception):
                    look.parsed = parsed or parse(*arguments)
            else:
                return
            yield look
