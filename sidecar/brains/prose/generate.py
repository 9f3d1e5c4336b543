"""Has the model write the prose of one file, with as little input as will do and with no part of it unseen.

A small edit sends the changed units with the earlier prose. A file that fits the window goes whole. A larger one goes
in parts, whose notes are then merged.

Every answer is validated. The model is first only shown the form, if it has lately kept to it; then Ollama enforces the
schema, with one more try.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse

from pydantic import BaseModel, ValidationError

from sidecar.brains.index.cache import Edition, unit_digests
from sidecar.brains.prose.pace import Pace
from sidecar.brains.prose.text import Prose, Vocabulary, says_nothing, tidy_prose
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import InputTooLong, OutputCut
from sidecar.model.service import Model
from sidecar.model.tokens import estimate_tokens
from sidecar.model.values import CallPriority, ModelRequest, Reply
from sidecar.syntax.facts import Shape
from sidecar.syntax.shape import split_lines
from sidecar.templates import prompt, shipped_text

# Not "form": it says in words what the schema does, and so changes no prose.
_PROMPTS = ("system", "context", "whole", "part", "merge", "update", "retry")
_OUTPUT_TOKENS = 600
_FRAME_TOKENS = 200
_SMALLEST_PART_TOKENS = 200
# Each patch can add a small error that no later patch sees, so the model rereads the file when either is passed.
_MOST_PATCHED_SHARE = 0.5
_MOST_PATCHES = 12
_MOST_REMOVED_NAMES = 30
_NAME = re.compile(r"[\w$.:]+")
_PURPOSE_CHARACTERS = 300
_REMARK_CHARACTERS = 180
_REMARK = {"type": "string", "maxLength": _REMARK_CHARACTERS}
# Asked for a sentence that opens with a name, small models leave the name out; a field of its own gets it every time.
_GOTCHA = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 80}, "surprise": _REMARK},
    "required": ["name", "surprise"],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "purpose": {"type": "string", "maxLength": _PURPOSE_CHARACTERS},
        "gotchas": {"type": "array", "items": _GOTCHA, "maxItems": 3},
        "conventions": {"type": "array", "items": _REMARK, "maxItems": 2},
    },
    "required": ["purpose", "gotchas", "conventions"],
}


class CannotDescribe(SidecarError):
    """This model cannot describe this content."""


@dataclass(frozen=True)
class ProseDraft:
    """One file's content, ready for the model."""

    path: str
    digest: str
    text: str
    shape: Shape
    vocabulary: Vocabulary


@dataclass(frozen=True)
class Patch:
    """`size` is how many bytes of the file the edit is taken to have touched, removals included."""

    code: str
    removed: tuple[str, ...]
    size: int


def plan_patch(text: str, shape: Shape, earlier: Edition) -> Patch | None:
    """What changed since `earlier`, or None if the prose should be written afresh."""
    digests = unit_digests(shape)
    changed = [unit for unit in shape.units if digests[unit.name] != earlier.units.get(unit.name)]
    removed = tuple(name for name in earlier.units if name not in digests)
    lines = text.split("\n")
    excerpts = [
        f"[{unit.name}]\n" + "\n".join(line for start, end in unit.spans for line in lines[start - 1 : end]).strip("\n")
        for unit in changed
    ]
    code = "\n\n".join(excerpts)
    size = len(code) + len(removed) * len(text) // max(1, len(digests))
    has_drifted = earlier.patched_bytes + size > _MOST_PATCHED_SHARE * len(text) or earlier.patches >= _MOST_PATCHES
    # With no unit changed the order has, and only the whole file shows that.
    if has_drifted or len(removed) > _MOST_REMOVED_NAMES or not (changed or removed):
        return None
    return Patch(code, removed, size)


@cache
def prompts_version() -> str:
    texts = [shipped_text(f"prompts/brain_{name}.md") for name in _PROMPTS]
    return hashlib.sha256(json.dumps([texts, SCHEMA]).encode()).hexdigest()[:12]


def request_for(instruction: str, context: str) -> ModelRequest:
    """The fixed text comes first, where Ollama caches it."""
    system = prompt("brain_system") + ("\n\n" + prompt("brain_context", context=context) if context else "")
    return ModelRequest(instruction, system, SCHEMA, _OUTPUT_TOKENS, temperature=0.1, seed=1)


def without_schema(request: ModelRequest) -> ModelRequest:
    """The form comes last, so that Ollama has the rest cached if the schema is needed after all."""
    return replace(request, prompt=f"{request.prompt}\n\n{prompt('brain_form')}", schema=None)


class ProseGenerator:
    """Writes one file's prose. `replies` are those that it has had, whatever came of them."""

    def __init__(self, draft: ProseDraft, context: str, model: Model, priority: CallPriority, pace: Pace) -> None:
        self._draft = draft
        self._context = context
        self._model = model
        self._priority = priority
        self._pace = pace
        self._room = 0
        self.replies: list[Reply] = []

    async def write(self, earlier: Edition | None) -> Edition:
        """New prose, as a patch of `earlier` if that will do. Raises `CannotDescribe`, or the model's own errors."""
        draft = self._draft
        patch = plan_patch(draft.text, draft.shape, earlier) if earlier else None
        fixed = without_schema(request_for("", self._context))
        room = await self._model.room()
        self._room = room - _OUTPUT_TOKENS - _FRAME_TOKENS - estimate_tokens(fixed.system + fixed.prompt)
        while self._room >= _SMALLEST_PART_TOKENS:
            try:
                if earlier and patch and estimate_tokens(patch.code + _notes(earlier.prose)) <= self._room:
                    prose = await self._patch(earlier.prose, patch)
                    self._pace.record_file(len(patch.code), room, self.replies)
                    return self._edition(prose, earlier.patched_bytes + patch.size, earlier.patches + 1)
                prose = await self._rewrite()
                self._pace.record_file(len(draft.text), room, self.replies)
                return self._edition(prose, 0, 0)
            except InputTooLong:
                self._room = min(self._room, estimate_tokens(draft.text)) // 2
        raise CannotDescribe("no part of it fits the model's window; raise ollama.window or shorten .brain/context.md")

    def _edition(self, prose: Prose, patched_bytes: int, patches: int) -> Edition:
        prose = replace(prose, prompts=prompts_version(), fingerprint=self._draft.shape.fingerprint)
        return Edition(prose, unit_digests(self._draft.shape), patched_bytes, patches)

    async def _patch(self, earlier: Prose, patch: Patch) -> Prose:
        notes = _notes(self._draft.vocabulary.ground(earlier))
        removed = ", ".join(patch.removed) or "nothing"
        return await self._answer("brain_update", notes=notes, removed=removed, code=patch.code or "(none)")

    async def _rewrite(self) -> Prose:
        parts = await Executor.PROSE.run(_split, self._draft, self._room)
        if len(parts) == 1:
            return await self._answer("brain_whole", code=parts[0])
        notes = [
            await self._answer("brain_part", number=number, count=len(parts), code=part)
            for number, part in enumerate(parts, 1)
        ]
        while len(notes) > 1:
            notes = [await self._merge(group) for group in _groups(notes, self._room)]
        return notes[0]

    async def _merge(self, group: Sequence[Prose]) -> Prose:
        return group[0] if len(group) == 1 else await self._answer("brain_merge", notes="\n".join(map(_notes, group)))

    async def _answer(self, name: str, **values: object) -> Prose:
        request = request_for(prompt(name, path=self._draft.path, **values), self._context)
        schema_use = await self._model.schema_use("prose")
        if schema_use.tries_without():
            prose, fault = await self._attempt(without_schema(request))
            schema_use.note(was_valid=fault is None)
            if prose and fault is None:
                return prose
        prose, fault = await self._attempt(request)
        if fault is not None:
            again = f"{request.prompt}\n\n{prompt('brain_retry', fault=fault)}"
            second, fault = await self._attempt(replace(request, prompt=again, temperature=0.6))
            prose = second or prose
        if prose is None:
            raise CannotDescribe(f"the model's answer was refused twice: {fault}")
        return prose

    async def _attempt(self, request: ModelRequest) -> tuple[Prose | None, str | None]:
        try:
            reply = await self._model.ask(request, self._priority)
        except OutputCut as cut:
            self._record(cut.reply)
            return None, "it was too long"
        self._record(reply)
        return read_reply(reply, self._draft.vocabulary)

    def _record(self, reply: Reply) -> None:
        self.replies.append(reply)
        self._pace.record_call(reply)


def _notes(prose: Prose) -> str:
    fields = {"purpose": prose.purpose, "gotchas": prose.gotchas, "conventions": prose.conventions}
    return json.dumps(fields, ensure_ascii=False)


def _split(draft: ProseDraft, room: int) -> list[str]:
    tokens = estimate_tokens(draft.text)
    if tokens <= room:
        return [draft.text.strip("\n")]
    lines = draft.text.split("\n")
    most_bytes = int(len(draft.text.encode()) * room / tokens * 0.9)
    parts = ["\n".join(lines[start - 1 : end]) for start, end in split_lines(draft.text, draft.shape, most_bytes)]
    return [piece for part in parts if part.strip() for piece in _halved_to_fit(part, room)]


def _halved_to_fit(part: str, room: int) -> list[str]:
    """For a part that is denser than the file as a whole, or is one endless line."""
    if estimate_tokens(part) <= room:
        return [part]
    middle = len(part) // 2
    cut = part.rfind("\n", middle // 2, middle) + 1 or middle
    return _halved_to_fit(part[:cut], room) + _halved_to_fit(part[cut:], room)


def _groups(notes: Sequence[Prose], room: int) -> list[list[Prose]]:
    """Consecutive notes that fit one request, at least two together so that merging ends."""
    groups: list[list[Prose]] = [[]]
    used = 0
    for note in notes:
        tokens = estimate_tokens(_notes(note))
        if len(groups[-1]) >= 2 and used + tokens > room:
            groups.append([])
            used = 0
        groups[-1].append(note)
        used += tokens
    return groups


class _Gotcha(BaseModel):
    name: str
    surprise: str


class _Answer(BaseModel):
    purpose: str
    gotchas: list[_Gotcha | str] = []
    conventions: list[str] = []


def read_reply(reply: Reply, vocabulary: Vocabulary) -> tuple[Prose | None, str | None]:
    """The usable prose of one answer, and its fault. Prose that only lost its purpose has both."""
    try:
        answer = _Answer.model_validate_json(reply.text[reply.text.find("{") : reply.text.rfind("}") + 1])
    except ValidationError:
        return None, "it was not a JSON object with purpose, gotchas and conventions"
    written = tidy_prose(
        _whole_sentences(answer.purpose, _PURPOSE_CHARACTERS) or f"{answer.purpose.rpartition(' ')[0]}…",
        [_gotcha_line(gotcha) for gotcha in answer.gotchas],
        [_whole_sentences(remark, _REMARK_CHARACTERS) for remark in answer.conventions],
    )
    if not written.purpose:
        return None, "its purpose was empty"
    prose = replace(vocabulary.ground(_without_echoes(written)), model=reply.model)
    if _is_echo(written.purpose):
        return prose, "it repeated the instructions instead of describing the file"
    if not prose.purpose:
        return prose, f"`{vocabulary.strangers(written.purpose)[0]}` does not stand in the file"
    return prose, None


def _is_echo(line: str) -> bool:
    """Small models copy the instructions back, or fill a list with numbers."""
    words = re.sub(r"^`[^`]*`:? ", "", line).lower().rstrip(".")
    return words.isdigit() or (" " in words and words in prompt("brain_system").lower())


def _without_echoes(prose: Prose) -> Prose:
    gotchas, conventions = (tuple(filterfalse(_is_echo, lines)) for lines in (prose.gotchas, prose.conventions))
    return Prose("" if _is_echo(prose.purpose) else prose.purpose, gotchas, conventions)


def _gotcha_line(gotcha: _Gotcha | str) -> str:
    if isinstance(gotcha, str):
        return _whole_sentences(gotcha, _REMARK_CHARACTERS)
    name = gotcha.name.strip().strip("`").removesuffix("()")
    surprise = _whole_sentences(gotcha.surprise, _REMARK_CHARACTERS).strip()
    if says_nothing(surprise) or not _NAME.fullmatch(name):
        return surprise
    surprise = re.sub(rf"^`?{re.escape(name)}(\(\))?`?:? ", "", surprise)
    return f"`{name}`{':' if surprise[0].isupper() else ''} {surprise}"


def _whole_sentences(text: str, limit: int) -> str:
    """The schema's length limit stops a model in mid-sentence; this drops the broken end."""
    if len(text) != limit or text.endswith("."):
        return text
    return text[: text.rfind(". ") + 1]
