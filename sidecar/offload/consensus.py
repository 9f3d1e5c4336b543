"""Samples several answers and lets the model pick one by its index, so the result is always a candidate verbatim."""

import logging
import random
import re
from collections.abc import Sequence
from dataclasses import replace

from sidecar.errors import SidecarError
from sidecar.model.errors import ModelError, ModelTrouble
from sidecar.model.values import ModelRequest
from sidecar.offload.checks import Drafter, ModelAnswer, paragraphs
from sidecar.offload.jobs import Unfinished
from sidecar.templates import prompt

_log = logging.getLogger(__name__)

_FEWEST, _MOST = 2, 5
_TEMPERATURE = 0.8
_VERDICT_TOKENS = 64


async def best_of(count: int, drafter: Drafter, request: ModelRequest, path: str | None) -> ModelAnswer:
    """A candidate that fails is left out, unless all do."""
    seeds = random.sample(range(1, 2**31), min(max(count, _FEWEST), _MOST))
    drafts: list[ModelAnswer] = []
    failures: list[SidecarError] = []
    for number, seed in enumerate(seeds, 1):
        drafter.progress.reach(f"Candidate {number} of {len(seeds)}")
        try:
            drafts.append(await drafter.draft(replace(request, seed=seed, temperature=_TEMPERATURE), path))
        except (Unfinished, ModelTrouble) as failure:
            failures.append(failure)
        except ModelError:
            if not drafts:
                raise
    if not drafts:
        raise failures[-1]
    candidates = [draft.text for draft in drafts if draft.fault is None]
    if len(set(candidates)) < 2:
        return ModelAnswer(candidates[0]) if candidates else drafts[-1]
    drafter.progress.reach("Judging the candidates")
    index = await _verdict(request, candidates, drafter)
    return ModelAnswer(_most_typical(candidates) if index is None else candidates[index])


async def _verdict(request: ModelRequest, candidates: Sequence[str], drafter: Drafter) -> int | None:
    indices = list(range(len(candidates)))
    shown = paragraphs(*(prompt("offload_candidate", index=index, text=candidates[index]) for index in indices))
    question = ModelRequest(
        prompt("offload_judge", task=paragraphs(request.system, request.prompt), candidates=shown, last=indices[-1]),
        prompt("offload_judge_system"),
        schema={
            "type": "object",
            "properties": {"index": {"type": "integer", "enum": indices}},
            "required": ["index"],
            "additionalProperties": False,
        },
        max_tokens=_VERDICT_TOKENS,
        temperature=0,
    )
    try:
        numbers = re.findall(r"-?[0-9]{1,9}", await drafter.ask(question))
    except ModelError as error:
        _log.warning("The judge failed, so the most typical candidate stands: %s", error)
        return None
    if len(numbers) == 1 and int(numbers[0]) in indices:
        return int(numbers[0])
    _log.warning("The judge named no candidate, so the most typical one stands")
    return None


def _most_typical(candidates: Sequence[str]) -> str:
    """The one that shares most of its words with the others."""
    words = {text: set(text.casefold().split()) for text in candidates}

    def agreement(text: str) -> float:
        return sum(len(words[text] & words[other]) / len(words[text] | words[other]) for other in candidates)

    return max(candidates, key=agreement)
