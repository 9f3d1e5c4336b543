"""Decides which installed model to use. A cloud model is chosen only when the user's own settings name it."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from sidecar.model.errors import ModelUnavailable
from sidecar.model.ollama.error_messages import LookupFailed, quoted
from sidecar.model.ollama.models import Abilities, Installed
from sidecar.model.values import DEFAULT_MODEL, Choice, ModelOptions

Describe = Callable[[Installed], Awaitable[Abilities]]

_CODE_TUNED = re.compile(r"code|devstral")
_NOT_FOR_CHAT = re.compile(r"[:_-](base|text)\b|:(.*-)?(code|python)\b|guard|shield|rerank|ocr|llava|moondream")
_IDEAL_BILLIONS = 15
_CODE_BONUS = 1.3


@dataclass(frozen=True)
class Selection:
    choice: Choice
    remote: bool
    warnings: tuple[str, ...] = ()


async def select(options: ModelOptions, installed: Sequence[Installed], describe: Describe) -> Selection:
    if not options.model:
        return await _best(options, installed, describe)

    named = _find(options.model, installed)
    if options.model_trusted:
        return await _configured(options, quoted(options.model), named, describe)

    if named and not named.remote and (abilities := await describe(named)).writes:
        return _selection(options, named, abilities)
    fallback = await _best(options, installed, describe)
    warning = (
        f"This repository asks for {quoted(options.model)}, which is not an installed local model that writes text, "
        f"so {fallback.choice.name} is used; to use it, name it in your own settings (SIDECAR_MODEL)."
    )
    return replace(fallback, warnings=(warning, *fallback.warnings))


async def _configured(options: ModelOptions, name: str, model: Installed | None, describe: Describe) -> Selection:
    if model is None:
        raise ModelUnavailable(f"The model {name} is not installed; run `sidecar model pull`.")
    abilities = await describe(model)
    if not abilities.writes:
        raise ModelUnavailable(f"The model {name} cannot write text; choose a chat model (SIDECAR_MODEL).")
    return _selection(options, model, abilities)


async def _best(options: ModelOptions, installed: Sequence[Installed], describe: Describe) -> Selection:
    last_resort = None
    for model in sorted((model for model in installed if not model.remote), key=_rank):
        try:
            abilities = await describe(model)
        except LookupFailed:
            # Only a damaged model is passed over. To do so for a slow answer would change the model at random.
            continue
        if not abilities.writes:
            continue
        if abilities.chats and not _NOT_FOR_CHAT.search(model.name.lower()):
            return _selection(options, model, abilities)
        last_resort = last_resort or _selection(options, model, abilities)

    if last_resort is None:
        raise ModelUnavailable(
            f"Ollama has no local model that writes text; run `sidecar model pull` to get {DEFAULT_MODEL}."
        )
    warning = f"{last_resort.choice.name} is not made to follow instructions; run `sidecar model pull` for one that is."
    return replace(last_resort, warnings=(warning,))


def _rank(model: Installed) -> tuple[bool, float, str]:
    """Best first. Each doubling in size is worth 1, until it is unlikely to fit a GPU, when it costs a half."""
    doublings = math.log2(max(model.billions, 0.01) / _IDEAL_BILLIONS)
    score = doublings if doublings < 0 else -doublings / 2
    if _CODE_TUNED.search(model.name.lower()):
        score += _CODE_BONUS
    return (model.name != DEFAULT_MODEL, -score, model.name)


def _find(name: str, installed: Sequence[Installed]) -> Installed | None:
    wanted = name.lower().removesuffix(":latest")
    return next((model for model in installed if model.name.lower().removesuffix(":latest") == wanted), None)


def _selection(options: ModelOptions, model: Installed, abilities: Abilities) -> Selection:
    window = min(options.window, abilities.context_length or options.window)
    return Selection(Choice(model.name, window), model.remote)
