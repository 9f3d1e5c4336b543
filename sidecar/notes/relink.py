"""Keeps links leading where they led when a note moves. Use it on the notes' thread."""

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sidecar.errors import Conflict, InvalidRequest
from sidecar.notes.links import Link, LinkTargets, PlacedLink, from_new_place, links_in, name_key
from sidecar.notes.paths import space_of
from sidecar.notes.repository import OpenNotes
from sidecar.notes.sections import outline_of
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText


@dataclass
class Relinked:
    """`edits` are those of other notes. The notes that are `left` have a link that could not be made to follow."""

    moved: bytes
    edits: list[Edit] = field(default_factory=list)
    left: list[str] = field(default_factory=list)


class Move:
    """One note's move, as its mover may see it. `may_name` says whether a note may be given a link to a path."""

    def __init__(
        self,
        notes: OpenNotes,
        source: str,
        target: str,
        may_read: Callable[[str], bool],
        may_name: Callable[[str, str], bool],
    ) -> None:
        self._notes = notes
        self._source = source
        self._target = target
        self._may_read = may_read
        self._may_name = may_name
        entry, (old_name, new_name) = notes.committed.entries.get(source), map(_name_of, (source, target))
        title = entry.title if entry else old_name
        self._title = new_name if title == old_name else title
        self._before = notes.committed.link_targets(may_read)
        self._after = LinkTargets(self._named_afterwards)
        # A link to another note may be caught by the new name.
        keys = {name_key(each) for each in (source, title, target)}
        found = notes.committed.index.links_named(keys)
        self.linking = sorted(
            {
                note
                for note, name, is_wiki in found
                if note != source and may_read(note) and self._astray(note, note, Link(name, is_wiki))
            }
        )

    def relinked(self, moved: bytes) -> Relinked:
        left: list[str] = []
        result = Relinked(self._respelt(self._source, self._target, moved, left), left=left)
        for note in self.linking:
            try:
                old = self._notes.current(note)
            except Conflict:
                left.append(note)
            else:
                result.edits += [Edit(note, old, self._respelt(note, note, old, left))] if old else []
        return result

    def _named_afterwards(self, key: str) -> Iterator[tuple[str, str]]:
        named = self._notes.committed.index.named(key)
        yield from ((path, title) for path, title in named if path != self._source and self._may_read(path))
        if key in (name_key(self._target), name_key(self._title)):
            yield self._target, self._title

    def _astray(self, old_note: str, new_note: str, link: Link) -> str | None:
        """Where the link must lead, if it would not."""
        wanted = self._before.of(old_note, link)
        wanted = self._target if wanted == self._source else wanted
        return None if self._after.of(new_note, link) == wanted else wanted

    def _respelt(self, old_note: str, new_note: str, data: bytes, left: list[str]) -> bytes:
        saved = SavedText.of(data) or SavedText()
        text = outline_of(old_note, saved.text).linking
        changes, is_whole = [], True
        for placed in links_in(text):
            target = self._new_target(old_note, new_note, placed)
            if target is None:
                is_whole = False
            elif target != placed.link.target:
                changes.append((placed.start, placed.end, placed.spelt(target)))
        try:
            new = saved.replaced(text, changes).to_bytes() if changes else data
        except InvalidRequest:  # Its encoding cannot hold the new name.
            new, is_whole = data, False
        if len(new) > self._notes.largest:
            new, is_whole = data, False
        left += [] if is_whole else [new_note]
        return new

    def _new_target(self, old_note: str, new_note: str, placed: PlacedLink) -> str | None:
        """None for a link that cannot follow."""
        link = placed.link

        def may_lead_to(path: str) -> bool:
            is_named_already = old_note != new_note and space_of(path) in link.target.split("/")
            return is_named_already or self._may_name(new_note, path)

        if wanted := self._astray(old_note, new_note, link):
            return self._after.spelling(new_note, link, wanted) if may_lead_to(wanted) else None
        folder = posixpath.dirname(old_note)
        if link.is_wiki or folder == posixpath.dirname(new_note) or self._before.of(old_note, link):
            return link.target
        # Unless it climbs or names an attachment, a link to code counts from the repository's root.
        path = posixpath.normpath(posixpath.join(folder, link.target))
        is_inside = not path.startswith(("/", ".")) and self._may_read(path)
        if is_inside and os.path.isfile(self._notes.folder.path / path) and not link.target.startswith("../"):
            return from_new_place(link.target, old_note, new_note) if may_lead_to(path) else None
        return from_new_place(link.target, old_note, new_note) if link.target.startswith("../") else link.target


def _name_of(path: str) -> str:
    return posixpath.basename(path)[:-3]
