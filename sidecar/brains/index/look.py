"""One look at one file: reads it if it is worth that, and says what was found. It records nothing."""

import logging
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.brains.files.disk import RESTORE_SECONDS, BrainFiles, WriteQueue
from sidecar.brains.index.build_entry import describes, examine
from sidecar.brains.index.cache import EntryCache
from sidecar.brains.index.entries import Entries, Finding
from sidecar.brains.index.entry import Entry
from sidecar.brains.index.list_files import FileLister
from sidecar.brains.index.parse_source import Parsed, doc_entry
from sidecar.brains.index.path_rules import is_code
from sidecar.brains.index.read_source import Skip, SourceFile, Unreadable, read_source
from sidecar.brains.index.slow_files import STILL_PARSING
from sidecar.files import Stamp, stamp_of
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.parser import SlowParse
from sidecar.syntax.resolver import extension_of

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Look:
    """A file that has been read. `source` is set if the `finding` still lacks its entry or its doc.

    It `is_trusted` if the stamp is old enough to vouch for the bytes, and `is_new` if these have not been parsed.
    """

    finding: Finding
    stamp: Stamp | None = None
    is_trusted: bool = False
    source: SourceFile | None = None
    is_doc: bool = False
    is_new: bool = False
    parsed: Parsed | None = None


@dataclass(frozen=True)
class EntryReader:
    """Looks at one worktree's files in two steps, so that a worker can parse them in between."""

    root: Path
    tree: FileLister
    index: Entries
    cache: EntryCache
    brain_files: BrainFiles
    write_queue: WriteQueue

    def read(self, path: str, limit: int) -> Look | None:
        """None if there is no such file."""
        finding = Finding(path, self.index.revision(path), importable=self.index.is_asked_for(path))
        stamp = stamp_of(os.path.join(self.root, path))
        if stamp is None or stat.S_ISDIR(stamp.mode):
            return None
        look = Look(finding, stamp, is_trusted=stamp.is_settled())
        with _failure_noted(look):
            self._read_into(look, stamp, limit)
        return look

    def complete(self, look: Look, *, is_first_scan: bool) -> None:
        """Gives the finding its entry or its doc, if it lacks one."""
        if look.source is None or look.stamp is None:
            return
        if look.is_doc:
            doc = doc_entry(look.finding.path, look.source.digest, look.stamp.mtime_ns / 1e9)
            look.finding = replace(look.finding, doc=doc)
            return
        with _failure_noted(look):
            self._add_entry(look, look.source, look.stamp, is_first_scan)

    def _read_into(self, look: Look, stamp: Stamp, limit: int) -> None:
        path, rules = look.finding.path, self.tree.rules
        extension = self.tree.follow_extension(path)
        is_source, look.is_doc = rules.is_source(path, extension), rules.is_doc(path)
        is_read_for_imports = is_manifest(path) or self.index.is_followed(path)
        if not is_source and (is_code(path) or not extension_of(path)):
            look.finding = replace(look.finding, other_code=extension or None)
        if not (is_source or look.is_doc or is_read_for_imports):
            return
        source = read_source(self.root, path, stamp, limit)
        if is_read_for_imports:
            look.finding = replace(look.finding, manifest=source.text)
            if path == "pyproject.toml":
                self.brain_files.excludes_are_due = True
        if look.is_doc:
            known = self.index.doc(path)
            look.source, look.is_new = source, known is None or known.digest != source.digest
        elif is_source:
            look.source, look.is_new = source, not describes(self._earlier(path), source)

    def _add_entry(self, look: Look, source: SourceFile, stamp: Stamp, is_first_scan: bool) -> None:
        path = source.path
        earlier, parsed = self._earlier(path), look.parsed.entry if look.parsed else None
        if self.index.entry(path) is not None and self.brain_files.was_touched(path):
            self.write_queue.mark([path], RESTORE_SECONDS)
        entry = examine(source, stamp, earlier, parsed, self.tree.rules, self.brain_files, self.cache)
        if self.brain_files.is_too_readable(path, stamp):
            self.write_queue.mark([path])
        if earlier is None and not is_first_scan:
            entry = replace(entry, edited_at=time.time())
        is_new = earlier is None or earlier.digest != entry.digest
        look.finding = replace(look.finding, entry=entry, reused=is_new and entry.current)

    def _earlier(self, path: str) -> Entry | None:
        return self.index.last_known(path) or self.index.departed(path)


@contextmanager
def _failure_noted(look: Look) -> Iterator[None]:
    """One bad file never stops the others."""
    try:
        yield
    except SlowParse:
        look.finding, look.is_trusted = replace(look.finding, skipped=STILL_PARSING, importable=True), False
    except Unreadable as skip:
        look.finding, look.is_trusted = replace(look.finding, skipped=str(skip)), False
    except Skip as skip:
        look.finding = replace(look.finding, skipped=str(skip), importable=True)
    except Exception as error:
        _log.exception("Unexpected failure while reading %s", look.finding.path)
        look.finding = replace(look.finding, skipped=f"could not be parsed: {error!r}")
