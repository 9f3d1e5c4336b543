"""What follows from a file's name and bytes alone, and so can be worked out in any process."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import SourceFile
from sidecar.syntax.facts import Facts
from sidecar.syntax.registry import FACTS_VERSION, read_facts

T = TypeVar("T")


@dataclass(frozen=True)
class Extract(Generic[T]):
    """What another feature stores of each file. A large scan has it made while the file is in hand, and hands it over.

    `make` runs in a worker, so it is a plain function of a light module. The feature makes up for any that it misses.
    """

    make: Callable[[Entry, SourceFile], T]
    keep: Callable[[Sequence[T]], None]


class Parsed(NamedTuple):
    entry: Entry
    extracts: Sequence[Any]


def new_entry(source: SourceFile, modified_at: float) -> Entry:
    """The entry of a source of which nothing was known. Raises `Skip`."""
    source.check_worth_a_brain()
    return Entry(
        path=source.path,
        digest=source.digest,
        modified_at=modified_at,
        generated_at=time.time(),
        facts=read_facts(source.path, source.text),
        facts_version=FACTS_VERSION,
        encoding=source.encoding,
        is_clean=source.text == source.unmasked_text,
    )


def doc_entry(path: str, digest: str, modified_at: float) -> Entry:
    return Entry(path, digest, modified_at, 0, Facts(), 0)


def parse_source(
    makers: Sequence[Callable[[Entry, SourceFile], Any]], source: SourceFile, modified_at: float, is_doc: bool
) -> Parsed:
    entry = doc_entry(source.path, source.digest, modified_at) if is_doc else new_entry(source, modified_at)
    return Parsed(entry, [make(entry, source) for make in makers])
