"""Sets a repository up for brains, and removes them again. Neither needs a daemon."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from sidecar.brains.files.disk import BrainFiles, GitIsWriting
from sidecar.brains.files.siblings import ExcludeBlock, placement_in
from sidecar.brains.index.list_files import FileList, FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.prose.project_context import CONTEXT_PATH, write_context
from sidecar.client.location import SETTINGS_NAME, Location
from sidecar.config.settings import BrainSettings, Placement, Settings, all_settings, repository_may_set
from sidecar.errors import Conflict
from sidecar.files import replace_file
from sidecar.git.checkout import GitFailed, checkout_of, worktrees_of
from sidecar.store.rebuildable import remove_index
from sidecar.system.paths import ignores_case
from sidecar.text import encoding_of, plain_lines

_EXAMPLES = {"ollama.model": "qwen2.5-coder:14b", "brains.exclude": ["docs/examples/"]}
_BESIDE = 'brains.placement = "beside"'
_COMMENTED_PLACEMENT = re.compile(r'^# brains\.placement = "\w+"$', re.MULTILINE)
_SETTINGS_HEADER = """\
# Sidecar's settings for this repository. Remove the # before a line to use it.
# Personal settings, such as ollama.url, belong in ~/.config/sidecar/config.toml.
"""


@dataclass(frozen=True)
class SetUp:
    """`created` names the new files; `refused` says why they could not be made; `notice` tells of a setting."""

    created: tuple[str, ...]
    refused: str | None = None
    notice: str | None = None


def set_up(location: Location, settings: Settings, *, again: bool = False) -> SetUp:
    """Makes the settings file and the context: the first time, and later only if asked `again`.

    A checkout that cannot be written is set up all the same, and served over MCP.
    """
    location.make_state_folder()
    makes_files = again or not location.set_up_marker.exists()
    created = []
    refused = notice = None
    try:
        settings_file = location.main / SETTINGS_NAME
        if makes_files and not settings_file.exists():
            replace_file(settings_file, _settings_text().encode())
            created.append(SETTINGS_NAME)
        if makes_files and not location.context_file.exists():
            files = survey_of(location, settings.brains).files
            write_context(location.main, list(filter(PathRules(settings.brains).is_source, files)))
            created.append(CONTEXT_PATH)
        if placement_in(location, settings.brains) is not settings.brains.placement:
            _keep_brains_beside(settings_file)
            notice = f'Found CodeBrain\'s brains beside the sources, so {SETTINGS_NAME} now says placement = "beside".'
    except OSError as error:
        refused = f"{location.main} cannot be written ({error.strerror}), so brains are served over MCP only."
    # Again, since a project outside git can note its place only now that it has a .brain folder.
    location.make_state_folder()
    location.set_up_marker.touch()
    return SetUp(tuple(created), refused, notice)


def clean(location: Location) -> int:
    """Removes the indexes and Sidecar's brains in every worktree, and counts the brains. The daemon must be down."""
    location.set_up_marker.unlink(missing_ok=True)
    try:
        removed = sum(_remove_brains(worktree) for worktree in worktrees_of(location))
    except GitIsWriting:
        raise Conflict("git is changing the worktree; run `sidecar clean` again when it has finished.") from None
    with suppress(OSError, GitFailed):
        ExcludeBlock(location).update(())
    for index in location.indexes:
        remove_index(index)
    return removed


def survey_of(location: Location, settings: BrainSettings) -> FileList:
    rules = PathRules(settings, any_case=ignores_case(location.worktree))
    return FileLister(location.worktree, checkout_of(location), rules).survey()


def _keep_brains_beside(file: Path) -> None:
    """Adds the setting. The rest of the file stays, with its encoding, line ends and mode."""
    import tomlkit

    file = file.resolve()
    data = file.read_bytes() if file.exists() else b""
    encoding = encoding_of(data) or "utf-8"
    saved = data.decode(encoding, "surrogateescape")
    mark = "\ufeff" if saved.startswith("\ufeff") else ""
    text = plain_lines(saved.removeprefix(mark))
    # The first form goes with the dotted keys that the file's comments offer, which a [brains] table would rule out.
    edited = f"{_BESIDE}\n{text}"
    if _COMMENTED_PLACEMENT.search(text):
        edited = _COMMENTED_PLACEMENT.sub(_BESIDE, text, 1)
    if not _says_beside(edited):
        document = tomlkit.parse(text)
        document.setdefault("brains", tomlkit.table())["placement"] = Placement.BESIDE.value
        edited = tomlkit.dumps(document)
    edited = mark + edited.replace("\n", "\r\n" if "\r\n" in saved else "\n")
    replace_file(file, edited.encode(encoding, "surrogateescape"), mode=file.stat().st_mode & 0o777 if data else 0o666)


def _says_beside(text: str) -> bool:
    with suppress(tomllib.TOMLDecodeError):
        return "placement" in tomllib.loads(text).get("brains", {})
    return False


def _remove_brains(location: Location) -> int:
    brain_files = BrainFiles(location.worktree, checkout_of(location))
    # The default rules, so that brains are found under whatever was excluded after they were written.
    survey = survey_of(location, BrainSettings())
    return sum(brain_files.remove(place) for place in survey.brains | brain_files.mirror.brains())


def _settings_text() -> str:
    """Every line is a comment, so that the file hides none of the user's own settings."""
    paragraphs = [_SETTINGS_HEADER]
    for key, field in all_settings():
        if repository_may_set(field):
            section, _, name = key.partition(".")
            written = tomli_w.dumps({name: _EXAMPLES.get(key, field.default)}, indent=0)
            line = " ".join(written.split()).replace("[ ", "[").replace(", ]", "]")
            paragraphs.append(f"# {field.description}\n# {section}.{line}\n")
    return "\n".join(paragraphs)
