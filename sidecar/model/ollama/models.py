"""An Ollama's models: which are installed, what each can do, where a loaded one sits, and downloading one.

Every field of an answer is optional here, since versions and look-alike servers differ. A balancer's back ends
may have different models, so a shared host's are those of its last few answers together.
"""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sidecar.model.errors import ModelTrouble
from sidecar.model.ollama import error_messages
from sidecar.model.ollama.address import is_direct, parse_address
from sidecar.model.ollama.error_messages import quoted
from sidecar.model.ollama.http import Json, Transport, field_of
from sidecar.model.values import ModelOptions

_BILLIONS = {"K": 1e-6, "M": 1e-3, "B": 1.0, "T": 1e3}
_BYTES_FOR_A_BILLION = 0.6e9  # At the usual four-bit quantisation.
_LEAST_GPU_SHARE = 0.9
_LISTINGS_KEPT = 12
_FIRST_LISTINGS = 4


@dataclass(frozen=True)
class Installed:
    name: str
    digest: str
    billions: float
    size: float
    family: str
    remote: bool


@dataclass(frozen=True)
class Abilities:
    """`writes` is false for an embedding model, and `chats` for one that only continues or fills in text."""

    writes: bool
    chats: bool
    context_length: int | None
    thinks: bool


@dataclass(frozen=True)
class Placement:
    """How a model is loaded. `window` is 0 if Ollama does not tell."""

    size: int
    on_gpu: int
    window: int

    @property
    def gpu_share(self) -> float:
        return min(1.0, self.on_gpu / self.size)

    @property
    def spills(self) -> bool:
        """Whether it is too large for the GPU by enough to be much slower."""
        return 0 < self.gpu_share < _LEAST_GPU_SHARE


class OllamaModels:
    """Asks Ollama about its models, and remembers what does not change."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._abilities: dict[Installed, Abilities] = {}
        self._listings: deque[dict[str, Installed]] = deque(maxlen=_LISTINGS_KEPT)
        self._listed_at = ""

    async def installed(self, options: ModelOptions, timeout: float) -> list[Installed]:
        if self._listed_at != options.url:
            self._listings = deque(maxlen=_LISTINGS_KEPT)
            self._listed_at = options.url
        if is_direct(options.url):
            return await self._listing(options, timeout)
        listings = self._listings
        for _ in range(max(1, _FIRST_LISTINGS - len(listings))):
            listings.append({model.name: model for model in await self._listing(options, timeout)})
        return list({name: model for listing in listings for name, model in listing.items()}.values())

    def warnings(self, name: str) -> tuple[str, ...]:
        """A pulled or removed model comes or goes once, and one that only some back ends have keeps doing so."""
        if sum((name in one) != (name in other) for one, other in pairwise(self._listings)) < 2:
            return ()
        return (f"Only some of the back ends behind the Ollama URL have {name}; pull it on each of them.",)

    async def _listing(self, options: ModelOptions, timeout: float) -> list[Installed]:
        answer = await self._transport.fetch(options, "/api/tags", timeout=timeout)
        if "models" not in answer:
            raise error_messages.not_ollama(parse_address(options.url))
        return [_installed(entry) for entry in _models(answer)]

    async def abilities(self, options: ModelOptions, model: Installed, timeout: float) -> Abilities:
        """Asked once for each build of a model."""
        if model not in self._abilities:
            shown = await self._transport.fetch(options, "/api/show", {"model": model.name}, timeout=timeout)
            self._abilities[model] = _abilities(model, shown)
        return self._abilities[model]

    async def placement(self, options: ModelOptions, name: str, timeout: float) -> Placement | None:
        """None while the model is not loaded."""
        for entry in _models(await self._transport.fetch(options, "/api/ps", timeout=timeout)):
            size = field_of(entry, "size", int)
            if entry["name"] == name and size:
                return Placement(size, field_of(entry, "size_vram", int), field_of(entry, "context_length", int))
        return None

    async def pull(self, options: ModelOptions, name: str, on_progress: Callable[[str, int, int], None]) -> None:
        status = ""

        def receive(event: Json) -> None:
            nonlocal status
            if "error" in event:
                raise ModelTrouble(
                    f"Ollama could not pull {quoted(name)} ({quoted(str(event['error']))}); "
                    "check the name, the network and the free disk space."
                )
            status = quoted(str(event.get("status", "")))
            on_progress(status, field_of(event, "completed", int), field_of(event, "total", int))

        await self._transport.stream(options, "/api/pull", {"model": name, "stream": True}, receive)
        if status != "success":
            raise ModelTrouble(
                f"The download of {quoted(name)} stopped early; run `sidecar model pull` to go on with it."
            )


def _models(answer: Json) -> list[Json]:
    return [
        entry for entry in field_of(answer, "models", list) if isinstance(entry, dict) and field_of(entry, "name", str)
    ]


def _installed(entry: Json) -> Installed:
    details = field_of(entry, "details", dict)
    stated = re.fullmatch(r"(\d+(?:\.\d+)?)([KMBT])", field_of(details, "parameter_size", str).upper())
    billions = (
        float(stated[1]) * _BILLIONS[stated[2]] if stated else field_of(entry, "size", int) / _BYTES_FOR_A_BILLION
    )
    return Installed(
        name=entry["name"],
        digest=field_of(entry, "digest", str),
        billions=billions,
        size=field_of(entry, "size", int) or billions * _BYTES_FOR_A_BILLION,
        family=field_of(details, "family", str),
        remote=bool(entry.get("remote_host")) or entry["name"].lower().endswith((":cloud", "-cloud")),
    )


def _abilities(model: Installed, shown: Json) -> Abilities:
    capabilities = field_of(shown, "capabilities", list)
    looks_like_embedding = "bert" in model.family or "embed" in model.name.lower()
    writes = "completion" in capabilities if capabilities else not looks_like_embedding

    template = field_of(shown, "template", str)
    has_roles = ".Messages" in template or ".System" in template or "\nRENDERER " in field_of(shown, "modelfile", str)
    chats = has_roles or "tools" in capabilities or "thinking" in capabilities

    facts = field_of(shown, "model_info", dict)
    length = field_of(facts, f"{facts.get('general.architecture')}.context_length", int)
    return Abilities(writes, chats, length or None, "thinking" in capabilities)
