"""What an answer must be like, and asking the model until it is. A retry names the fault; a cut answer never passes."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sidecar.api.offload import RETRIES
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import ModelTrouble, OutputCut
from sidecar.model.service import Model
from sidecar.model.values import CallPriority, ModelRequest
from sidecar.offload.jobs import WARNING, JobProgress, Unfinished, discreetly
from sidecar.offload.save_to import load_json, parse_fault, unfenced
from sidecar.offload.validate import Schema, compile_pattern, matches
from sidecar.templates import prompt
from sidecar.text import counted

# What Ollama says of a schema that it cannot turn into a grammar.
_SCHEMA_REFUSALS = ("schema", "grammar", "format")


@dataclass(frozen=True)
class Demands:
    """What an answer must be like. `differs_from` is a text that the answer must change by more than white space."""

    min_words: int | None = None
    max_words: int | None = None
    must_match: str | None = None
    json_schema: Mapping[str, Any] | None = None
    differs_from: str | None = None

    def in_words(self) -> list[str]:
        """Each finishes the sentence "The answer must"."""
        wordings = (
            (self.min_words, f"have at least {self.min_words} words"),
            (self.max_words, f"have at most {self.max_words} words"),
            (self.must_match, f"match the regular expression {self.must_match}"),
            (self.json_schema, f"be only JSON that fits this schema: {json.dumps(self.json_schema)}"),
        )
        return [wording for demand, wording in wordings if demand is not None]


@dataclass(frozen=True)
class ModelAnswer:
    """An answer as it would be handed over or saved."""

    text: str
    fault: str | None = None


class Checks:
    """Reviews answers against the demands. It is slow to make and to use, so both belong on a thread."""

    def __init__(self, demands: Demands, seconds: float) -> None:
        """Raises `InvalidRequest` for demands that are wrong in themselves."""
        if demands.max_words is not None and (demands.min_words or 0) > demands.max_words:
            raise InvalidRequest("`min_words` is above `max_words`, so no answer could pass; change one of them.")
        self.demands = demands
        self._seconds = seconds
        self._pattern = None if demands.must_match is None else compile_pattern(demands.must_match, "must_match")
        self._schema = None if demands.json_schema is None else Schema(demands.json_schema)
        self.guide = self._schema.guide if self._schema else None

    def review(self, answer: str, path: str | None) -> ModelAnswer:
        """`path` is the file that the answer is for, if any."""
        form = "answer.json" if self._schema else path
        text = answer if form is None else unfenced(form, answer)
        if text is None:
            return ModelAnswer(answer, "its code is not all in one code block")
        if not text.strip():
            return ModelAnswer(text, "it is empty")
        faults = [self._length_fault(text), self._sameness_fault(text), *self._timed_faults(text)]
        if path is not None and (fault := parse_fault(path, text, if_sure=True)):
            faults.append(f"it does not parse as {path} ({fault})")
        return ModelAnswer(text, "; ".join(filter(None, faults)) or None)

    def _length_fault(self, text: str) -> str | None:
        words = len(text.split())
        if self.demands.min_words is not None and words < self.demands.min_words:
            return f"it has {counted(words, 'word')}, and needs at least {self.demands.min_words}"
        if self.demands.max_words is not None and words > self.demands.max_words:
            return f"it has {counted(words, 'word')}, and may have at most {self.demands.max_words}"
        return None

    def _sameness_fault(self, text: str) -> str | None:
        original = self.demands.differs_from
        if original is not None and "".join(text.split()) == "".join(original.split()):
            return "it is the input unchanged, but for white space"
        return None

    def _timed_faults(self, text: str) -> list[str | None]:
        faults: list[str | None] = []
        argument = "must_match"
        try:
            if self._pattern and not matches(self._pattern, text, time.monotonic() + self._seconds):
                faults.append(f"it does not match the regular expression {self._pattern.pattern}")
            argument = "json_schema"
            faults.append(self._schema_fault(text))
        except TimeoutError:
            raise InvalidRequest(
                f"Checking `{argument}` passed its time limit of {self._seconds:g} s (offload.check_seconds); "
                "use a pattern without nested repeats."
            ) from None
        return faults

    def _schema_fault(self, text: str) -> str | None:
        if self._schema is None:
            return None
        try:
            value = load_json(text)
        except ValueError as error:
            return f"it is not JSON ({error})"
        return self._schema.fault_in(value, time.monotonic() + self._seconds)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


class Drafter:
    """Asks the model for one job, again and again until an answer passes the checks."""

    def __init__(self, model: Model, checks: Checks, progress: JobProgress, *, is_guest: bool) -> None:
        self._is_guest = is_guest
        self._model = model
        self._checks = checks
        self.progress = progress

    async def draft(
        self, request: ModelRequest, path: str | None, retries: int = RETRIES, *, insist: bool = False
    ) -> ModelAnswer:
        """The first answer that passes, else the last with its fault. `path` is the file that it is for.

        A cut answer raises `Unfinished`, unless `insist` makes it a fault like any other.
        """
        request = self._with_demands(request, path)
        schema_use = await self._model.schema_use("offload") if request.schema and retries and insist else None
        if schema_use and schema_use.tries_without():
            draft = await self._attempt(replace(request, schema=None), path, insist)
            schema_use.note(was_valid=draft.fault is None)
        else:
            draft = await self._attempt(request, path, insist)
        for retry in range(1, retries + 1):
            if draft.fault is None:
                break
            self.progress.reach(f"Retry {retry} of {retries}, since {draft.fault}")
            again = replace(request, prompt=paragraphs(request.prompt, prompt("offload_retry", fault=draft.fault)))
            try:
                draft = await self._attempt(again, path, insist)
            except Unfinished:
                raise
            except SidecarError as error:
                raise Unfinished(str(error), f"{WARNING} Refused, since {draft.fault}.\n\n{draft.text}") from None
        return draft

    async def ask(self, request: ModelRequest) -> str:
        with discreetly(is_guest=self._is_guest):
            return await self._ask(request)

    async def _ask(self, request: ModelRequest) -> str:
        try:
            return (await self._model.ask(request, CallPriority.CALLER, self.progress.count_token)).text
        except ModelTrouble as trouble:
            if request.schema is None or not any(sign in str(trouble).lower() for sign in _SCHEMA_REFUSALS):
                raise
        return await self._ask(replace(request, schema=None))

    def _with_demands(self, request: ModelRequest, path: str | None) -> ModelRequest:
        demands = "\n".join(f"- {each}" for each in self._checks.demands.in_words())
        text = paragraphs(
            request.prompt,
            demands and prompt("offload_demands", demands=demands),
            path and prompt("offload_save", path=path),
        )
        return replace(request, prompt=text, schema=self._checks.guide)

    async def _attempt(self, request: ModelRequest, path: str | None, insist: bool) -> ModelAnswer:
        try:
            answer = await self.ask(request)
        except OutputCut as cut:
            if insist:
                return ModelAnswer(cut.text, f"it was cut off after {cut.tokens} tokens, and must be shorter")
            raise Unfinished(str(cut), f"{WARNING} This text is cut off.\n\n{cut.text}") from None
        try:
            return await Executor.OFFLOAD.run(self._checks.review, answer, path)
        except InvalidRequest as error:
            raise Unfinished(str(error), f"{WARNING} This text is unchecked.\n\n{answer}") from None
