"""Decides which installed model to use. A cloud model is chosen only when the user's own settings name it.

Where the choice is Sidecar's, a model that fits the GPU goes before any that does not.
"""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from sidecar.model.errors import ModelUnavailable
from sidecar.model.gpu import GIB, GpuMemory, bytes_needed
from sidecar.model.ollama.error_messages import LookupFailed, quoted
from sidecar.model.ollama.models import Abilities, Installed
from sidecar.model.values import DEFAULT_MODEL, Choice, ModelOptions

Describe = Callable[[Installed], Awaitable[Abilities]]

_CODE_TUNED = re.compile(r"code|devstral")
_NOT_FOR_CHAT = re.compile(r"[:_-](base|text)\b|:(.*-)?(code|python)\b|guard|shield|rerank|ocr|llava|moondream")
_IDEAL_BILLIONS = 15
_CODE_BONUS = 1.3
# A smaller model's prose is too poor to be worth its speed.
_LEAST_BILLIONS = 1
# The sizes of the default model, best first: the name, billions of parameters, and bytes to download.
_SIZES = (
    (DEFAULT_MODEL, 14.8, 9.0e9),
    ("qwen2.5-coder:7b", 7.6, 4.7e9),
    ("qwen2.5-coder:3b", 3.1, 1.9e9),
    ("qwen2.5-coder:1.5b", 1.5, 1.0e9),
)
_SIZE_FOR_UNKNOWN_MEMORY = _SIZES[1][0]
_FAMILIES_WITH_THINKING_LEVELS = ("gptoss", "gpt-oss")


@dataclass(frozen=True)
class Spill:
    """A model that proved too large. `room` is how many bytes of it the GPU took, and 0 if it did not load at all."""

    name: str
    size: float
    room: float


@dataclass(frozen=True)
class Limits:
    """What is known of the memory that a model may take."""

    memory: GpuMemory | None = None
    spill: Spill | None = None


@dataclass(frozen=True)
class Selection:
    """`is_fallback` says that a better model is passed over for now, since it spilled."""

    choice: Choice
    model: Installed
    abilities: Abilities
    warnings: tuple[str, ...] = ()
    is_fallback: bool = False

    @property
    def takes_thinking_level(self) -> bool:
        """Such a model ignores the order not to think."""
        return self.model.family in _FAMILIES_WITH_THINKING_LEVELS


def model_to_pull(memory: GpuMemory | None, window: int, installed: Sequence[Installed]) -> tuple[str, str]:
    """The largest size of the default model that fits, and a sentence that says why."""
    if memory is None:
        fix = "Name another size, or set ollama.gpu_memory, to get a different one."
        if had := next((name for name, *_ in _SIZES if find_model(name, installed)), None):
            return had, f"The memory of Ollama's GPU is not known, so {had} is brought up to date. {fix}"
        name = _SIZE_FOR_UNKNOWN_MEMORY
        return name, f"The memory of Ollama's GPU is not known, so it is {name}, which fits a card of 6 GB. {fix}"
    passed_over = ""
    for name, billions, size in _SIZES:
        needed = bytes_needed(size, billions, window)
        if needed <= memory.size:
            return name, f"{name} needs about {needed / GIB:.1f} GB, which fits {memory}{passed_over}."
        passed_over = f"; {name} would need {needed / GIB:.1f} GB"
    return name, f"No size fits {memory}, so it is the smallest, {name}."


async def select(
    options: ModelOptions, installed: Sequence[Installed], describe: Describe, limits: Limits
) -> Selection:
    if not options.model:
        return await _best_within(options, installed, describe, limits)

    named = find_model(options.model, installed)
    if options.model_trusted:
        return await _configured(options, quoted(options.model), named, describe)

    if named and not named.remote and (abilities := await describe(named)).writes:
        return _selection(options, named, abilities)
    fallback = await _best_within(options, installed, describe, limits)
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


async def _best_within(
    options: ModelOptions, installed: Sequence[Installed], describe: Describe, limits: Limits
) -> Selection:
    best = await _best(options, installed, describe, limits.memory)
    spill = limits.spill
    if spill is None or best.model.size < spill.size:
        return best
    smaller = [model for model in installed if model.size < spill.size and model.billions >= _LEAST_BILLIONS]
    with suppress(_NoneInstalled):
        memory = GpuMemory(spill.room, "that it had") if spill.room else limits.memory
        fallback = await _best(options, smaller, describe, memory)
        if not fallback.warnings:
            warning = (
                f"{spill.name} did not fit {'the GPU' if spill.room else 'in memory'}, so {fallback.choice.name} is "
                "used for now; set ollama.model to choose for yourself."
            )
            return replace(fallback, warnings=(warning,), is_fallback=True)
    smallest = find_model(spill.name, installed)
    if smallest is None or smallest == best.model:
        return best
    warning = (
        f"No installed model fits, so the smallest that will do, {spill.name}, is used for now; "
        "set ollama.model to choose for yourself."
    )
    return replace(_selection(options, smallest, await describe(smallest)), warnings=(warning,), is_fallback=True)


class _NoneInstalled(ModelUnavailable):
    """None of the models can write."""


async def _best(
    options: ModelOptions, installed: Sequence[Installed], describe: Describe, memory: GpuMemory | None
) -> Selection:
    last_resort = None
    for model in sorted((model for model in installed if not model.remote), key=partial(_rank, memory, options.window)):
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
        raise _NoneInstalled("Ollama has no local model that writes text; run `sidecar model pull` to get one.")
    warning = f"{last_resort.choice.name} is not made to follow instructions; run `sidecar model pull` for one that is."
    return replace(last_resort, warnings=(warning,))


def _rank(memory: GpuMemory | None, window: int, model: Installed) -> tuple[int, bool, float, str]:
    """Best first: those that fit, those that nearly do, the tiny ones, and those that will hardly run.

    Among those that fit, each doubling in size is worth 1 up to the ideal. Past it a model is slow, and a doubling
    costs a half, or a whole 1 where it may not fit either.
    """
    share_needed = bytes_needed(model.size, model.billions, window) / memory.size if memory else 0
    if share_needed > 1:
        return (1 if share_needed <= 2 else 3, False, model.size, model.name)
    doublings = math.log2(max(model.billions, 0.01) / _IDEAL_BILLIONS)
    score = doublings if doublings < 0 else -doublings / (2 if memory else 1)
    if _CODE_TUNED.search(model.name.lower()):
        score += _CODE_BONUS
    return (0 if model.billions >= _LEAST_BILLIONS else 2, model.name != DEFAULT_MODEL, -score, model.name)


def find_model(name: str, installed: Sequence[Installed]) -> Installed | None:
    wanted = name.lower().removesuffix(":latest")
    return next((model for model in installed if model.name.lower().removesuffix(":latest") == wanted), None)


def _selection(options: ModelOptions, model: Installed, abilities: Abilities) -> Selection:
    window = min(options.window, abilities.context_length or options.window)
    return Selection(Choice(model.name, window), model, abilities)
