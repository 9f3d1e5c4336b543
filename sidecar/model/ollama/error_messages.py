"""Turns what Ollama says when it fails into a typed failure whose message gives the next step."""

import json
import re

from sidecar.model.errors import ModelBusy, ModelError, ModelRefused, ModelTooLarge, ModelTrouble, ModelUnavailable
from sidecar.model.ollama.address import Address
from sidecar.system.programs import find_program

# Ollama's own engines until 0.30, llama-server since, and MLX each have their wording.
_TOO_LONG = re.compile(
    r"exceeds the (available context|(model's maximum )?context length)|longer than the context length|prompt too long"
)
_NO_MEMORY = re.compile(
    r"requires more system memory|requires .{1,20} but only|out.of.(device.)?memory|(not enough|insufficient) memory"
    r"|(unable|failed) to allocate|cannot be allocated|malloc failed|unable to load full model"
)
_CANNOT_LOAD = re.compile(
    r"unable to load model|error loading model|model failed to load|model may be incompatible|does not support chat"
    r"|process (has terminated|no longer running)|(timed out|timeout) waiting for (llama|mlx)|startup failed"
    r"|(error starting|failed to start) (llama|mlx|runner)|binary not found|mlx runner (exited|failed.*\(exit)"
    r"|mlx (on macos requires|is not supported)"
)
# A model that loaded and then crashed may have choked on this request, which must not be retried for ever.
_CRASHED = re.compile(r"while running the model|has unexpectedly stopped")
_NO_ACCESS = (401, 402, 403, 407)
_TIMED_OUT = (504, 524)
_LONGEST_QUOTE = 200


class WindowExceeded(ModelError):
    """Ollama found the input too long. Only the sender knows the sizes, and raises `InputTooLong` with them."""


class LookupFailed(ModelUnavailable):
    """Ollama answered a quick question with an error, as it does about a model whose files are damaged."""


class ModelMissing(ModelUnavailable):
    """The Ollama that answered lacks the model. Behind a balancer, the next one may have it."""


def unreachable(address: Address, reason: str) -> ModelUnavailable:
    """`reason` is the network library's. It is shown for HTTPS, where it names what is wrong with a certificate."""
    if address.secure:
        return ModelUnavailable(
            f"No secure connection to {address.base} can be made ({quoted(reason) or 'no answer'}); "
            "check the network, the Ollama URL (SIDECAR_OLLAMA_URL) and ollama.ca_file."
        )
    if not address.local:
        fix = "start it there with `ollama serve`, or correct the Ollama URL (SIDECAR_OLLAMA_URL)"
    elif find_program("ollama"):
        fix = "start it with `ollama serve`"
    else:
        fix = "install it from https://ollama.com/download, then start it with `ollama serve`"
    return ModelUnavailable(f"Ollama does not answer at {address.base}; {fix}.")


def stopping() -> ModelUnavailable:
    return ModelUnavailable("Sidecar is stopping; run `sidecar up` and try again.")


def not_ollama(address: Address) -> ModelUnavailable:
    return ModelUnavailable(
        f"What answers at {address.base} is not Ollama's API; correct the Ollama URL (SIDECAR_OLLAMA_URL)."
    )


def from_status(address: Address, status: int, body: bytes, *, is_call: bool = True) -> ModelError:
    """`is_call` tells a call of the model from a quick question. Ollama's own errors are JSON; no page is quoted."""
    said = _error_in(body)
    if not said:
        return _kind_of_page(address, status, is_call)(
            f"{address.base} answered HTTP {status}, without a message from Ollama; "
            "check the Ollama URL (SIDECAR_OLLAMA_URL), ollama.authorization, and Ollama or any proxy before it."
        )
    detail = quoted(said)
    if status in _NO_ACCESS:
        return ModelRefused(
            f"Ollama at {address.base} refused access ({detail}); "
            "check the credentials, or run `ollama signin` for a cloud model."
        )
    if status == 503:
        return ModelBusy(f"Ollama at {address.base} is busy ({detail}); try again shortly.")
    if status in (429, 502, 504):
        return ModelUnavailable(f"Ollama at {address.base} takes no requests now ({detail}); try again shortly.")
    if status == 404:
        everywhere = "" if address.is_direct else ", or behind a balancer pull it on every back end"
        return ModelMissing(f"Ollama no longer has the model ({detail}); run `sidecar model pull`{everywhere}.")
    if status < 400 or status == 405:
        return not_ollama(address)
    return from_error(said)


def _kind_of_page(address: Address, status: int, is_call: bool) -> type[ModelError]:
    """A request that is too large or too slow, or that crashes Ollama, must not be tried for ever."""
    if status in _NO_ACCESS:
        return ModelRefused
    is_about_the_call = status in _TIMED_OUT or (400 <= status < 500 and status not in (404, 405, 429))
    return (
        ModelTrouble if (is_call and is_about_the_call) or (status == 500 and address.is_direct) else ModelUnavailable
    )


def from_error(said: str) -> ModelError:
    """The failure for an error that only its text explains, as one inside a stream."""
    lowered = said.lower()
    if _TOO_LONG.search(lowered):
        return WindowExceeded(quoted(said))
    if not _CRASHED.search(lowered):
        if _NO_MEMORY.search(lowered):
            return ModelTooLarge(
                f"Ollama cannot run the model ({quoted(said)}); "
                "free some memory, or choose a smaller model (SIDECAR_MODEL)."
            )
        if _CANNOT_LOAD.search(lowered):
            return cannot_load(quoted(said))
    return ModelTrouble(f"Ollama failed ({quoted(said)}); its log may say why.")


def cannot_load(reason: str) -> ModelRefused:
    return ModelRefused(
        f"Ollama cannot run the model ({reason}); see its log, or choose another model (SIDECAR_MODEL)."
    )


def quoted(text: str) -> str:
    """Someone else's text as one short line that is safe on a terminal."""
    printable = "".join(character if character.isprintable() else " " for character in text[:_LONGEST_QUOTE])
    return " ".join(printable.split())


def _error_in(body: bytes) -> str | None:
    try:
        return str(json.loads(body)["error"])
    except (ValueError, LookupError, TypeError):
        return None
