"""The notes of the checked-out commit, which are the ones that are served. It follows the branch, whoever moves it.

It only reads git. A version that holds a secret, or is too large or not text, is withheld however it was committed.
"""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from sidecar.client.location import NOTE_INDEX_NAME
from sidecar.errors import Conflict
from sidecar.git.notes.log import Logged, LoggedChange, read_log
from sidecar.git.notes.repository import NoteRepository
from sidecar.git.notes.trees import differences
from sidecar.notes.citations import citation_of, citations_in
from sidecar.notes.links import Link, LinkTargets, links_in, name_key
from sidecar.notes.passages import Passage, passages_in
from sidecar.notes.paths import is_note, space_of
from sidecar.notes.search import indexed, long_words
from sidecar.notes.sections import outline_of
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.folder import NotesFolder
from sidecar.notes.sync.trailers import COPY_TRAILER, clashes_in
from sidecar.secrets import find_secret
from sidecar.secrets.guard import HOW_TO_PASS
from sidecar.store.note_index import IndexLost, Linking, NoteEntry, NoteIndex, Revision, Update

# A larger file from the remote is not written to the disk, and so cannot count as a note.
LARGEST_FILE = 32 * 1024 * 1024


class Unfit(Exception):
    """The bytes cannot be a note. The text says why, and follows the note's name in a sentence."""


def fit_blob(repository: NoteRepository, blob: str, largest: int) -> SavedText:
    _check_size(repository.size(blob), largest)
    return fit_text(repository.read(blob), largest)


def _check_size(size: int, largest: int) -> None:
    if size > largest:
        raise Unfit(f"is larger than limits.note_bytes ({largest:,})")


def fit_text(data: bytes, largest: int) -> SavedText:
    _check_size(len(data), largest)
    saved = SavedText.of(data)
    if saved is None:
        raise Unfit("is not text")
    if secret := find_secret(saved.text):
        raise Unfit(f"holds {secret} (if it is no secret, {HOW_TO_PASS})")
    return saved


@dataclass(frozen=True)
class HeadChanges:
    """`former` has the changed notes as they were. After a switch, reset or rebase, `leap` stands for the `commits`.

    Where the history is read for the first time, `commits` has only the newest, and only if Sidecar made it. A
    history that began before our eyes is all news.
    """

    paths: list[str] = field(default_factory=list)
    former: list[NoteEntry] = field(default_factory=list)
    commits: list[Logged] = field(default_factory=list)
    leap: Logged | None = None


class HeadNotes:
    def __init__(self, folder: NotesFolder, repository: NoteRepository, largest: int) -> None:
        self._repository = repository
        self._largest = largest
        self.largest_file = max(LARGEST_FILE, largest)
        self._way_to_folder = folder.link_base
        self._is_loaded = False
        self._was_empty = False
        self.index = NoteIndex(folder.location.state / NOTE_INDEX_NAME, ascii((self._way_to_folder, largest)))
        self.head: str | None = None
        self.entries: dict[str, NoteEntry] = {}

    def catch_up(self) -> HeadChanges:
        for _ in range(2):
            try:
                return self._catch_up()
            except IndexLost:
                self.reload()
        return self._catch_up()

    def reload(self) -> None:
        """Call it when the index was lost."""
        self._is_loaded = False

    def blob_of(self, path: str) -> str | None:
        return entry.blob if (entry := self.entries.get(path)) else None

    def text_of(self, path: str, blob: str) -> str:
        try:
            return fit_blob(self._repository, blob, self._largest).text
        except Unfit as reason:
            raise Conflict(f"That version of {path} {reason}, so it is not served; a person must mend it.") from None

    def served_text(self, entry: NoteEntry) -> str:
        """Of a note that is not withheld, and so needs no second search for secrets."""
        return (SavedText.of(self._repository.read(entry.blob)) or SavedText()).text

    def passages(self, path: str, text: str) -> tuple[str, list[Passage]]:
        """The prose of a note with that text, and the passages there that cite code. Any thread may ask."""
        prose = outline_of(path, text).prose
        return prose, passages_in(prose, self._way_to(path))

    def file_at(self, note: str, link: Link) -> str | None:
        """The file of the repository that a link would cite."""
        citation = citation_of(link.target, self._way_to(note))
        return citation.file if citation else None

    def link_targets(self, may_read: Callable[[str], bool]) -> LinkTargets:
        return LinkTargets(lambda key: [(path, title) for path, title in self.index.named(key) if may_read(path)])

    def last_commit(self, path: str) -> str | None:
        """The commit that gave the note its present content, or deleted it."""
        blob = self.blob_of(path)
        return next((each.commit for each in self.index.revisions(path) if each.blob == blob), None)

    def lineage(self, path: str, may_read: Callable[[str], bool]) -> Iterator[Revision]:
        """The note's revisions, newest first, back through its moves for as long as `may_read` allows their space."""
        revisions = self.index.revisions(path)
        while revision := next(revisions, None):
            yield revision
            if revision.moved_from is not None:
                if not may_read(space_of(revision.moved_from)):
                    return
                revisions = self.index.revisions(revision.moved_from, revision.number)

    def _catch_up(self) -> HeadChanges:
        if not self._is_loaded:
            self.head = self.index.head()
            self.entries = {entry.path: entry for entry in self.index.entries()}
            self._is_loaded = True
        head = self._repository.head()
        if head == self.head or (self.head and self._is_rebasing()):
            self._was_empty = head is None
            return HeadChanges()
        since = self.head if head and self.head and self._repository.descends_from(head, self.head) else None
        commits = list(map(self._with_conflicts, read_log(self._repository.git_dir, head, since))) if head else []
        changed = self._changed(head, since, commits)
        commits = [commit for commit in commits if not self._is_own_copy(commit)]
        with self.index.moving_to(head) as update:
            if since is None:
                update.forget_history()
            for commit in commits:
                _add_commit(update, commit)
            added = self._index_notes(update, changed)
        news = HeadChanges(list(changed), [self.entries[path] for path in changed if path in self.entries], commits)
        if since is None and self.head and commits:
            changes = tuple(LoggedChange(path, blob) for path, blob in changed.items())
            news = replace(news, commits=[], leap=replace(commits[-1], changes=changes))
        elif since is None and not self._was_empty:
            news = replace(news, commits=[each for each in commits[-1:] if each.trailers])
        # Replaced whole, since other threads read it.
        self.entries = {path: entry for path, entry in self.entries.items() if path not in changed} | added
        self.head = head
        self._was_empty = False
        return news

    def _changed(self, head: str | None, since: str | None, commits: list[Logged]) -> dict[str, str | None]:
        touched = {change.path for commit in commits for change in commit.changes}
        if since is None:
            touched |= self.entries.keys()
        elif head and any(commit.is_merge for commit in commits):
            touched = set(differences(self._repository.git_dir, since, head))
        blobs = self._repository.blobs_at(head, sorted(filter(is_note, touched)))
        for path, blob in blobs.items():
            if blob not in (None, self.blob_of(path)) and self._repository.size(blob or "") > self.largest_file:
                blobs[path] = None
        return {path: blob for path, blob in blobs.items() if blob != self.blob_of(path)}

    def _with_conflicts(self, commit: Logged) -> Logged:
        """A merge that chose between two versions of a note belongs to that note's history."""
        if not commit.is_merge:
            return commit
        paths = {clash.path for clash in clashes_in(commit)} - {change.path for change in commit.changes}
        chosen = self._repository.blobs_at(commit.commit, sorted(paths))
        return replace(commit, changes=(*commit.changes, *(LoggedChange(path, blob) for path, blob in chosen.items())))

    def _is_own_copy(self, commit: Logged) -> bool:
        """Whether it was pushed in the place of a commit that is here, and so tells nothing new."""
        original = self._repository.find_commit(commit.trailers.get(COPY_TRAILER, ""))
        blobs = {change.path: change.blob for change in commit.changes if is_note(change.path)}
        return original is not None and self._repository.blobs_at(original, list(blobs)) == blobs

    def _is_rebasing(self) -> bool:
        """Until a rebase ends, the checked-out commit lacks the newest notes."""
        return self._repository.branch() is None and self._repository.operation() == "rebase"

    def _index_notes(self, update: Update, blobs: dict[str, str | None]) -> dict[str, NoteEntry]:
        added = {}
        pieces: set[str] = set()
        for path, blob in blobs.items():
            if path in self.entries:
                update.remove(path)
            if blob is not None:
                added[path], texts, linking = self._describe(path, blob)
                update.add(added[path], texts, linking)
                pieces.update(f"{texts[0]} {texts[2]}".split() if texts else ())
        update.add_words(long_words(" ".join(pieces)))
        return added

    def _way_to(self, path: str) -> str:
        return posixpath.join(self._way_to_folder, posixpath.dirname(path))

    def _describe(self, path: str, blob: str) -> tuple[NoteEntry, tuple[str, str, str] | None, Linking]:
        name = posixpath.basename(path)
        try:
            text = fit_blob(self._repository, blob, self._largest).text
        except Unfit as reason:
            entry = NoteEntry(path, space_of(path), blob, name[:-3], withheld=str(reason))
            return entry, None, Linking({name_key(path)})
        outline = outline_of(path, text)
        citations = citations_in(outline.prose, self._way_to(path))
        entry = NoteEntry(path, space_of(path), blob, outline.title, "\n".join(map(str, citations)))
        headings = "\n".join(heading.text for heading in outline.headings)
        links = dict.fromkeys(each.link for each in links_in(outline.linking) if each.link.is_to_note)
        names = {name_key(path), name_key(outline.title)}
        linking = Linking(names, [(link.key, link.target, link.is_wiki) for link in links])
        return entry, (indexed(f"{outline.title}\n{name[:-3]}"), indexed(headings), indexed(text)), linking


def _add_commit(update: Update, commit: Logged) -> None:
    spaces = "/".join(sorted({space_of(change.path) for change in commit.changes if _is_storable(change.path)}))
    changes = [
        (change.path, change.blob, change.moved_from if is_note(change.moved_from or "") else None)
        for change in commit.changes
        if is_note(change.path)
    ]
    if changes:
        update.add_commit((commit.commit, commit.author, commit.time, commit.message, spaces), changes)


def _is_storable(path: str) -> bool:
    """A hidden folder is no space, and a name that is not UTF-8 fits in no database."""
    return is_note(f"{space_of(path)}/note.md")
