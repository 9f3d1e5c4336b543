"""What Sidecar knows of one source file in one worktree."""

from dataclasses import dataclass
from enum import StrEnum

from sidecar.brains.prose.text import Prose
from sidecar.syntax.facts import Facts


class ProseState(StrEnum):
    FRESH = "fresh"
    STALE = "stale"
    PENDING = "pending"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Recipe:
    """What, besides the content, decides the prose."""

    model: str
    prompts: str

    def would_change(self, prose: Prose) -> bool:
        return not prose.foreign and (prose.model != self.model or prose.prompts not in ("", self.prompts))


@dataclass(frozen=True, slots=True)
class Failure:
    """Why the model could not describe this content. With no `recipe` the cause may pass, and it is tried again."""

    reason: str
    recipe: Recipe | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """`facts` always describe the bytes of `digest`; `prose` does so only if `current`.

    `edited_at` is when the file was seen to change, and 0 for one that was simply found. `kept` says that someone
    else's outdated brain stands in the way of Sidecar's. One that `is_clean` has no secret to mask.
    """

    path: str
    digest: str
    modified_at: float
    generated_at: float
    facts: Facts
    facts_version: int
    facts_only: bool = False
    edited_at: float = 0
    prose: Prose | None = None
    current: bool = False
    failure: Failure | None = None
    kept: bool = False
    encoding: str = "utf-8"
    is_clean: bool = False

    @property
    def is_doc(self) -> bool:
        """Whether it is Markdown or reST, which has no facts and no brain."""
        return not self.facts_version

    @property
    def state(self) -> ProseState:
        if self.current or (self.facts_only and self.prose is None):
            return ProseState.FRESH
        if self.failure is not None:
            return ProseState.FAILED
        return ProseState.PENDING if self.prose is None else ProseState.STALE

    @property
    def takes_prose(self) -> bool:
        """Whether the model may write for this file unasked."""
        return not self.facts_only and not (self.kept and self.prose is not None and self.prose.foreign)

    def needs_model(self, recipe: Recipe | None) -> bool:
        """Whether its prose is missing, stale, or made another way. `recipe` is None while no model is known."""
        if not self.takes_prose:
            return False
        if self.failure is not None and self.failure.recipe is not None and recipe in (None, self.failure.recipe):
            return False
        if self.prose is None or not self.current:
            return True
        return recipe is not None and recipe.would_change(self.prose)
