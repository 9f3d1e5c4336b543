"""Every setting with its type, default and meaning."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator
from pydantic.fields import FieldInfo

from sidecar.config.access import AccessSettings
from sidecar.config.backup import BackupSettings
from sidecar.config.dispatcher import DispatcherSettings
from sidecar.config.http import HttpSettings
from sidecar.config.knowledge import KnowledgeSettings
from sidecar.config.oauth import OAuthSettings
from sidecar.config.offload import OffloadSettings
from sidecar.config.ollama import OllamaSettings
from sidecar.config.section import Section, setting
from sidecar.config.state import StateSettings
from sidecar.config.tasks import TaskSettings
from sidecar.config.telegram import TelegramSettings

_SOURCE_EXTENSIONS = (
    ".py .pyi .js .jsx .mjs .cjs .ts .tsx .mts .cts .go .rs .java "
    ".c .h .cc .cpp .cxx .hh .hpp .hxx .cs .rb .rake .php .kt .kts "
    ".swift .scala .dart .lua .ex .exs .zig .vue .svelte .sh"
)


class Placement(StrEnum):
    BESIDE = "beside"
    MIRROR = "mirror"
    NONE = "none"


def _extension(value: str) -> str:
    name = value.strip().lower().lstrip("*.")
    if not name.replace("+", "").replace("_", "").replace("-", "").isalnum() or name == "brain":
        raise ValueError(f'{value!r} is not a source extension such as ".py"')
    return f".{name}"


def _pattern(value: str) -> str:
    from pathspec import GitIgnoreSpec

    GitIgnoreSpec.from_lines([value])
    return value


Extensions = tuple[Annotated[str, AfterValidator(_extension)], ...]
Patterns = tuple[Annotated[str, AfterValidator(_pattern)], ...]


class BrainSettings(Section):
    placement: Placement = setting(
        Placement.MIRROR, "Where brains go: mirror (under .brain/files/), beside or none.", in_repository=True
    )
    extensions: Extensions = setting(
        tuple(_SOURCE_EXTENSIONS.split()), "The extensions of source files.", in_repository=True
    )
    extra_extensions: Extensions = setting((), "Extensions to add to those.", in_repository=True)
    exclude: Patterns = setting((), "Paths that get no brain, as .gitignore patterns.", in_repository=True)
    facts_only: Patterns = setting(
        (), "Paths that get no prose, besides generated and vendored ones; !pattern takes one back.", in_repository=True
    )
    settle_seconds: float = setting(3.0, "How long a file must rest before the model reads it.", ge=0, le=3600)


class WatchSettings(Section):
    max_watches: int = setting(16384, "Folders to watch in a worktree; the rest are polled. 0 polls all.", ge=0)
    rescan_seconds: float = setting(30.0, "The least time between rescans that look for lost events.", gt=0)


class DaemonSettings(Section):
    transport: Literal["auto", "unix", "tcp"] = setting(
        "auto", "unix, or loopback tcp with a token file; auto takes unix where it exists. Needs a restart."
    )
    log_bytes: int = setting(2_000_000, "The size at which the log rotates. Needs a restart.", ge=1000)


class LimitSettings(Section):
    source_bytes: int = setting(1024 * 1024, "A larger source file is skipped.", ge=1)
    message_bytes: int = setting(
        4 * 1024 * 1024,
        "A larger MCP message is refused; escapes count as the text that they stand for. Needs a restart.",
        ge=4096,
    )
    note_bytes: int = setting(2 * 1024 * 1024, "A larger note is refused.", ge=1)
    key_characters: int = setting(512, "The longest name, path or resource key.", ge=16)
    batch_prompts: int = setting(200, "The most prompts in one batch.", ge=1)
    http_calls_a_minute: int = setting(600, "Requests a minute for each HTTP principal, or address without one.", ge=1)
    local_calls_a_minute: int | None = setting(None, "Tool calls a minute for each local agent. Unset: any.", ge=1)
    failed_sign_ins: int = setting(10, "Failed sign-ins a minute from one address, after which it must wait.", ge=1)


class Settings(Section):
    brains: BrainSettings = BrainSettings()
    ollama: OllamaSettings = OllamaSettings()
    offload: OffloadSettings = OffloadSettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    access: AccessSettings = AccessSettings()
    tasks: TaskSettings = TaskSettings()
    dispatcher: DispatcherSettings = DispatcherSettings()
    state: StateSettings = StateSettings()
    http: HttpSettings = HttpSettings()
    oauth: OAuthSettings = OAuthSettings()
    telegram: TelegramSettings = TelegramSettings()
    backup: BackupSettings = BackupSettings()
    watch: WatchSettings = WatchSettings()
    daemon: DaemonSettings = DaemonSettings()
    limits: LimitSettings = LimitSettings()

    def value_of(self, key: str) -> Any:
        section, _, name = key.partition(".")
        return getattr(getattr(self, section), name)


def all_settings() -> Iterator[tuple[str, FieldInfo]]:
    """Each setting's dotted key, with its declaration."""
    for section, declared in Settings.model_fields.items():
        for name, field in type(declared.default).model_fields.items():
            yield f"{section}.{name}", field


def repository_may_set(field: FieldInfo) -> bool:
    return _is_marked(field, "in_repository")


def is_secret(field: FieldInfo) -> bool:
    return _is_marked(field, "secret")


def _is_marked(field: FieldInfo, mark: str) -> bool:
    return isinstance(field.json_schema_extra, dict) and bool(field.json_schema_extra[mark])
