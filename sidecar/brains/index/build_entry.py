"""Turns a source file into an entry: parses it if its bytes changed, and finds prose that was already written for it.

It never calls the model. It looks in the cache by bytes, then in the brain files, then by shape.
"""

import time
from dataclasses import replace

from sidecar.brains.files.disk import BrainFiles
from sidecar.brains.files.parse import BrainFile
from sidecar.brains.index.cache import Edition, EntryCache, unit_digests
from sidecar.brains.index.entry import Entry
from sidecar.brains.index.parse_source import new_entry
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.index.read_source import SourceFile
from sidecar.brains.prose.text import Prose, Vocabulary, without_secrets
from sidecar.files import Stamp
from sidecar.secrets.mask import without_values
from sidecar.syntax.registry import FACTS_VERSION
from sidecar.syntax.shape import read_shape


def describes(entry: Entry | None, source: SourceFile) -> bool:
    """Whether the entry's facts are those of these bytes."""
    if entry is None or (entry.digest, entry.facts_version) != (source.digest, FACTS_VERSION):
        return False
    return entry.encoding == source.encoding


def examine(
    source: SourceFile,
    stamp: Stamp,
    earlier: Entry | None,
    parsed: Entry | None,
    rules: PathRules,
    brain_files: BrainFiles,
    cache: EntryCache,
) -> Entry:
    """The entry for `source`, which may be `parsed` already. It equals `earlier` if nothing that matters differs."""
    is_unchanged = describes(earlier, source)
    if earlier is not None and is_unchanged:
        entry = earlier
    else:
        entry = _succeeding(parsed or new_entry(source, stamp.mtime_ns / 1e9), earlier)
    if entry.is_clean and (is_unchanged or parsed):
        source = replace(source, clean_digest=entry.digest)
    verdict = rules.facts_only(source.path)
    on_disk = [_without_secrets(brain, source) for brain in brain_files.look(source.path)]
    entry = replace(
        entry,
        facts_only=source.is_generated() if verdict is None else verdict,
        kept=any(_is_kept(brain, source, brain_files) for brain in on_disk),
    )
    prose = _current_prose(source, entry, on_disk, cache, reformatted=not is_unchanged)
    if prose is not None:
        return entry if entry.current and prose == entry.prose else with_prose(entry, prose)
    return replace(entry, prose=_stale_prose(source, entry, on_disk, brain_files), current=False)


def with_prose(entry: Entry, prose: Prose) -> Entry:
    return replace(entry, prose=prose, current=True, failure=None, generated_at=time.time())


def _succeeding(entry: Entry, earlier: Entry | None) -> Entry:
    if earlier is None:
        return entry
    return replace(entry, edited_at=time.time() if earlier.digest != entry.digest else 0, prose=earlier.prose)


def _without_secrets(brain: BrainFile, source: SourceFile) -> BrainFile:
    """Whoever wrote it may have seen the source unmasked, and may quote a password where nothing shows it to be one."""
    return replace(brain, body=without_values(brain.body, source.masked.values))


def _is_kept(brain: BrainFile, source: SourceFile, brain_files: BrainFiles) -> bool:
    return not brain.gives_way(brain_files.model) and (brain.digest != source.digest or brain.prose() is None)


def _current_prose(
    source: SourceFile, entry: Entry, on_disk: list[BrainFile], cache: EntryCache, *, reformatted: bool
) -> Prose | None:
    matching = [brain for brain in on_disk if brain.digest == source.digest and brain.fresh]
    for prose in (brain.prose() for brain in matching if not brain.ours):
        if prose is not None:
            is_known = entry.current and entry.prose and replace(entry.prose, fingerprint="") == prose
            return entry.prose if is_known else _adopt(source, prose, cache)
    if entry.current:
        return entry.prose
    if entry.kept and any(brain.prose() for brain in on_disk if not brain.ours):
        return None
    if edition := cache.by_digest(source.digest):
        prose = without_secrets(edition.prose, source.masked.values)
        if prose != edition.prose:
            cache.save(source.digest, replace(edition, prose=prose))
            cache.index.erase_replaced()
        return prose
    for prose in (brain.prose() for brain in matching):
        if prose is not None:
            return _adopt(source, Vocabulary(source.path, source.text).ground(prose), cache)
    # A shape costs more than the facts, so it is made here only for a file that could keep its prose by it.
    if reformatted and entry.prose is not None:
        edition = cache.by_fingerprint(read_shape(source.path, source.text).fingerprint)
        if edition is not None:
            cache.save(source.digest, edition)
            return edition.prose
    return None


def _adopt(source: SourceFile, prose: Prose, cache: EntryCache) -> Prose:
    """Takes prose from a brain file into the cache, where it serves every copy of this content."""
    shape = read_shape(source.path, source.text)
    prose = replace(prose, fingerprint=shape.fingerprint)
    cache.save(source.digest, Edition(prose, unit_digests(shape)))
    return prose


def _stale_prose(source: SourceFile, entry: Entry, on_disk: list[BrainFile], brain_files: BrainFiles) -> Prose | None:
    """Earlier prose, without its remarks on what is gone. A kept brain's prose is served as it stands."""
    for brain in on_disk:
        if _is_kept(brain, source, brain_files) and (prose := brain.prose()):
            return prose
    if entry.facts_only:
        return None
    prose = entry.prose or next(filter(None, (brain.prose() for brain in on_disk)), None)
    return prose and Vocabulary(source.path, source.text).ground(prose)
