"""Every setting with its type, default and meaning, by section."""

import ipaddress
import os
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.fields import FieldInfo

from sidecar.api.task_values import Mode
from sidecar.errors import BadSetting

_DEFAULT_PORTS = {"http": 80, "https": 443}
_OLLAMA_PORT = 11434
_SOURCE_EXTENSIONS = (
    ".py .pyi .pyw .ipynb .js .jsx .mjs .cjs .ts .tsx .mts .cts .go .rs .java "
    ".c .h .cc .cpp .cxx .hh .hpp .hxx .inl .ipp .tpp .cs .rb .rake .gemspec .ru .php .phtml .kt .kts "
    ".swift .scala .dart .lua .ex .exs .zig .vue .svelte .astro .sh .bash .bats"
)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def setting(default: object, meaning: str, *, in_repository: bool = False, secret: bool = False, **bounds: Any) -> Any:
    """Only a setting marked `in_repository` may come from a repository's `sidecar.toml`, which is untrusted.

    The value of a `secret` one is never shown.
    """
    marks: dict[str, Any] = {"in_repository": in_repository, "secret": secret}
    return Field(default, description=meaning, json_schema_extra=marks, repr=not secret, **bounds)


class LocalAgents(StrEnum):
    """From the tightest to the loosest."""

    READ = "read"
    PROPOSE = "propose"
    WRITE = "write"


class AccessSettings(Section):
    local_agents: LocalAgents = setting(
        LocalAgents.WRITE,
        "What local agents may do in spaces that are not private: write, propose or read. A repository can only "
        "tighten it.",
        in_repository=True,
    )


def _full_path(value: str) -> str:
    if "\0" in value or not os.path.isabs(os.path.expanduser(value)):
        raise ValueError('it should be a full path, such as "~/backups"')
    return value


class BackupSettings(Section):
    folder: Annotated[str, AfterValidator(_full_path)] | None = setting(
        None, "Where a backup is put each day. Repositories may share the folder. Unset: no daily backup."
    )
    keep: int = setting(7, "How many daily backups of each repository are kept.", ge=1)


def _runnable(arguments: tuple[str, ...]) -> tuple[str, ...]:
    if not arguments or not arguments[0].strip() or any("\0" in argument for argument in arguments):
        raise ValueError('each command is a program and its arguments, such as ["claude", "-p"]')
    return arguments


class DispatcherSettings(Section):
    commands: dict[str, Annotated[tuple[str, ...], AfterValidator(_runnable)]] = setting(
        {}, "For each agent of the `command` worker, its program and arguments. Set it in a file, as a table."
    )
    timeout_seconds: float = setting(1800.0, "How long a job may run, unless its agent has a limit of its own.", gt=0)
    attempts: int = setting(3, "How often a task is tried before it fails.", ge=1, le=100)
    backoff_seconds: float = setting(30.0, "The wait before a second attempt; it doubles for each later one.", ge=0)
    breaker_failures: int = setting(5, "An agent whose jobs fail this often in a row stops until a resume.", ge=1)
    heartbeat_seconds: float = setting(30.0, "How often a running job renews its claim.", gt=0, le=3600)
    output_bytes: int = setting(1024 * 1024, "How much of a command's output is captured, from its end.", ge=1024)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_and_port(address: str) -> tuple[str, int]:
    """Takes `HOST:PORT`, `[IPV6]:PORT`, and a port alone, which is on the loopback."""
    host, _, port = address.strip().rpartition(":")
    if not (port.isascii() and port.isdigit()) or int(port) > 65535 or "/" in host:
        raise ValueError('it is not an address such as "127.0.0.1:8765"')
    return host.strip("[]").lower() or "127.0.0.1", int(port)


def address_to_bind(listen: str, public_url: str | None) -> tuple[str, int]:
    try:
        host, port = host_and_port(listen)
    except ValueError as error:
        raise BadSetting(f"`{listen}` is wrong: {error}.") from None
    if public_url is None and not is_loopback(host):
        raise BadSetting(
            f"{host} is open to other machines, so Sidecar listens there only once `http.public_url` says by which "
            f"address they reach it; set that, or listen on 127.0.0.1:{port}."
        )
    return host, port


def origin_of(url: str) -> str:
    """As a browser writes it: in lower case, with no default port and no path."""
    parts = urlsplit(url.strip())
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
        raise ValueError('it is not an address such as "https://brain.example.com"')
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("it may have no path, since Sidecar needs a host name or a port of its own")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def _address(value: str) -> str:
    host_and_port(value)
    return value.strip()


def _network(value: str) -> str:
    return str(ipaddress.ip_network(value.strip(), strict=False))


Origin = Annotated[str, AfterValidator(origin_of)]


class HttpSettings(Section):
    listen: Annotated[str, AfterValidator(_address)] | None = setting(
        None, "HOST:PORT at which to serve HTTP. Any host but the loopback needs `http.public_url`. Unset: no port."
    )
    public_url: Origin | None = setting(None, "The address by which others reach it, such as an HTTPS proxy's.")
    allowed_origins: tuple[Origin, ...] = setting((), "Other sites whose scripts may call `/mcp` and OAuth.")
    trusted_proxies: tuple[Annotated[str, AfterValidator(_network)], ...] = setting(
        ("127.0.0.1", "::1"), "Addresses or networks whose X-Forwarded-For is believed, if there is a public URL."
    )


class KnowledgeSettings(Section):
    folder: str = setting(
        "",
        "The folder of the notes. Empty: `notes` in the state folder, which no packager reads. "
        "Only your own settings may name one outside the repository.",
        in_repository=True,
        pattern=r"^[^\x00-\x1f]*$",
    )
    settle_seconds: float = setting(
        2.0, "How long a note saved on disk must rest before it is committed.", ge=0, le=600
    )
    remote: str | None = setting(
        None,
        "The git repository through which the team shares its notes: a URL or a path. Open spaces are pushed there.",
        secret=True,
        pattern=r"^[^\x00-\x20-][^\x00-\x1f]*$",
    )
    push_private: tuple[str, ...] = setting(
        (), "The private spaces that are pushed to knowledge.remote too. Other private spaces stay on this machine."
    )
    branch: str | None = setting(
        None, "The branch of knowledge.remote. Unset: its default branch, else main.", pattern=r"^\w([\w./-]*\w)?$"
    )
    sync_seconds: float = setting(30.0, "How often knowledge.remote is asked for news.", ge=0.1, le=86_400)
    remote_timeout: float = setting(30.0, "Seconds of silence after which knowledge.remote is given up.", gt=0)


class OAuthSettings(Section):
    access_seconds: int = setting(3600, "How long an OAuth access token lasts.", ge=1, le=86_400)
    refresh_days: float = setting(30, "An OAuth client that stays away for longer needs a new consent.", ge=1)
    retry_seconds: float = setting(
        60, "How long a client may repeat a refresh whose reply it never used. With 0, any repeat disconnects it.", ge=0
    )
    registrations_a_minute: int = setting(20, "OAuth clients that one address may register in a minute.", ge=1)
    metadata_documents: bool = setting(True, "Whether a client's id may be an HTTPS address, which Sidecar fetches.")
    fetches_a_minute: int = setting(30, "Such fetches in a minute, for all clients without a consent together.", ge=1)
    waiting_clients: int = setting(1000, "The most OAuth clients without a consent; past it the oldest goes.", ge=1)


class OffloadSettings(Section):
    answer_seconds: float = setting(45.0, "Work that takes longer answers with a job id and goes on.", gt=0)
    keep_seconds: float = setting(3600.0, "How long the result of a finished job is kept.", gt=0)
    keep_bytes: int = setting(16 * 1024 * 1024, "Beyond this much in kept results, the oldest go.", ge=1)
    running_jobs: int = setting(64, "The most offload calls at work at once; a token holder gets half at most.", ge=1)
    check_seconds: float = setting(2.0, "The time limit of must_match or json_schema on one answer.", gt=0)


def ollama_url(value: str) -> str:
    """Takes the forms that OLLAMA_HOST takes: no scheme, no port, or the address that a server binds."""
    value = value.strip().strip("\"'")
    has_scheme = "://" in value
    parts = urlsplit(value if has_scheme else f"http://{'[::]' if value == '::' else value}")
    if parts.scheme not in ("http", "https") or " " in value:
        raise ValueError('it is not an address such as "http://127.0.0.1:11434"')
    host = parts.hostname or "127.0.0.1"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    port = parts.port or (None if has_scheme else _OLLAMA_PORT)
    credentials, at, _ = parts.netloc.rpartition("@")
    address = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{parts.scheme}://{credentials}{at}{address}{parts.path.rstrip('/')}"


def _whole_path(value: str) -> str:
    if not os.path.isabs(path := os.path.expanduser(value)):
        raise ValueError("it must start with / or ~/")
    return path


def _header_value(value: str) -> str:
    if not (value.strip() and value.strip().isascii() and value.strip().isprintable()):
        raise ValueError('it must be one line of ASCII, such as "Bearer TOKEN"')
    return value.strip()


class OllamaSettings(Section):
    url: Annotated[str, AfterValidator(ollama_url)] = setting(
        f"http://127.0.0.1:{_OLLAMA_PORT}", "Where Ollama listens."
    )
    authorization: Annotated[str, AfterValidator(_header_value)] | None = setting(
        None, "What a proxy before Ollama asks for: `Bearer TOKEN`. It goes only to the URL set beside it.", secret=True
    )
    authorization_header: str = setting(
        "Authorization", "The header that carries ollama.authorization.", pattern=r"^[A-Za-z][A-Za-z0-9_-]*$"
    )
    ca_file: Annotated[str, AfterValidator(_whole_path)] | None = setting(
        None, "A PEM file with a private certificate authority, trusted beside the system's."
    )
    model: str | None = setting(
        None, "The model. Unset: the best installed one that fits the GPU.", in_repository=True, min_length=1
    )
    window: int = setting(8192, "The context window in tokens, within the model's own limit.", ge=2048)
    timeout: float = setting(300.0, "Seconds before a model call is given up.", gt=0)
    concurrency: int | None = setting(None, "Model calls at once. Unset: as many as Ollama serves.", ge=1, le=64)
    gpu_memory: float | None = setting(
        None, "The GB of Ollama's GPU, for choosing a model. Unset: this machine's, if Ollama runs here.", gt=0
    )
    threads: int | None = setting(None, "CPU threads for the model. Unset: Ollama decides.", ge=1)


def checked_url(value: str) -> str | None:
    """No message quotes the value, since it may hold a password."""
    if not value.strip():
        return None
    scheme, _, rest = value.strip().partition("://")
    if not re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme) or not value.isprintable():
        raise ValueError("it should be a URL such as postgresql://USER:PASSWORD@HOST/DATABASE")
    # The driver would take the rest of such a password for the host, and name it in its errors.
    if "@" in rest and not re.fullmatch(r"[^@/]*@[^@]*", rest):
        raise ValueError("within a user name or password, write @ as %40 and / as %2F")
    return f"postgresql://{rest}"


def _project(value: str) -> str:
    if not re.fullmatch(r"[a-z0-9_]{1,48}", name := re.sub(r"[-.]", "_", value.lower())):
        raise ValueError("it should be up to 48 letters, digits and any of _ - .")
    return name


def _member(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,31}@[\w.-]{0,31}\w", value):
        raise ValueError("it should be USER@HOST, such as alice@laptop")
    return value


class StateSettings(Section):
    url: Annotated[str, AfterValidator(checked_url)] | None = setting(
        None, "A PostgreSQL database that a team shares, in the place of state.db. Needs a restart.", secret=True
    )
    project: Annotated[str, AfterValidator(_project)] | None = setting(
        None, "This project's name in that database. Unset: the id of the repository's first commit. Needs a restart."
    )
    member: Annotated[str, AfterValidator(_member)] | None = setting(
        None, "Who you are to the team. Unset: USER@HOST, as they were when you first joined. Needs a restart."
    )


def in_capitals(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


class TaskSettings(Section):
    minimum_mode: Annotated[Mode, BeforeValidator(in_capitals)] = setting(
        Mode.AUTO,
        "The least oversight that any task gets: AUTO, REVIEW or APPROVAL. A repository can only tighten it.",
        in_repository=True,
    )


def checked_token(value: str) -> str:
    if value.strip() and not re.fullmatch(r"[0-9]{1,18}:[A-Za-z0-9_-]{10,200}", value.strip()):
        raise ValueError("it is not a bot's token as @BotFather gives it, which has digits, a colon and letters")
    return value.strip()


def _base_url(value: str) -> str:
    parts = urlsplit(value.strip())
    is_plain = "@" not in parts.netloc and not parts.query and not parts.fragment and parts.port != 0
    if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
        raise ValueError('it is not an address such as "https://api.telegram.org"')
    return value.strip().rstrip("/")


class TelegramSettings(Section):
    token: Annotated[str, AfterValidator(checked_token)] = setting(
        "", "The bot's token, from @BotFather. Empty: Telegram is off.", secret=True
    )
    user_id: int | None = setting(None, "The one Telegram user who may decide.", gt=0, lt=2**63)
    chat_id: int | None = setting(None, "A group to post in. Unset: that user's own chat.", gt=-(2**63), lt=2**63)
    principal: str = setting("owner", "The principal whose inbox is sent, and in whose name the user decides.")
    label: str | None = setting(None, "What the messages call this repository. Unset: its folder's name.")
    api_url: Annotated[str, AfterValidator(_base_url)] = setting("https://api.telegram.org", "The Bot API's address.")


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
    recursive: bool = setting(False, "On Linux, use one recursive watch, as macOS and Windows always do.")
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
