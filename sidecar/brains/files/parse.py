"""Reads a brain file, whoever wrote it. Only its header and its prose are taken; facts never come from a file."""

import re
from dataclasses import dataclass, replace

from sidecar.brains.prose.text import Prose, tidy_prose
from sidecar.text import clip, one_line

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"^##[ \t]+(.*)$", re.MULTILINE)
_ITEM_BREAK = re.compile(r"\n[ \t]*\n|\n(?=[ \t]*(?:[-*+]|\d+[.)])[ \t])")
_TIMES = re.compile(r"^(?:source_mtime|generated_at): .*\n", re.MULTILINE)


@dataclass(frozen=True)
class BrainFile:
    """`ours` is true of a brain with a `prose` key, and of an empty one, which a power cut can leave."""

    text: str
    ours: bool
    digest: str
    model: str
    fresh: bool
    body: str

    def prose(self) -> Prose | None:
        """What a model or a person wrote in it, if anything."""
        if self.ours and self.model in ("", "none"):
            return None
        pieces = _HEADING.split(self.body)
        sections = {name.strip().lower(): text for name, text in zip(pieces[1::2], pieces[2::2], strict=True)}
        gotchas, conventions = (_ITEM_BREAK.split(sections.get(name, "")) for name in ("gotchas", "conventions"))
        prose = tidy_prose(sections.get("purpose", ""), gotchas, conventions)
        if not self.ours and not prose.purpose:
            return None
        return replace(prose, model=self.model or "unknown", foreign=not self.ours)

    def is_brain(self) -> bool:
        """False for a file that only has a brain's name."""
        return bool(self.ours or self.digest or self.model or self.prose())

    def says_the_same_as(self, text: str) -> bool:
        """Whether it differs from `text` in its times at most."""
        return _TIMES.sub("", self.text, 2) == _TIMES.sub("", text, 2)

    def gives_way(self, configured_model: str | None) -> bool:
        """Whether Sidecar may replace it once it is stale."""
        names = {name.removesuffix(":latest") for name in (self.model, configured_model or "\0")}
        return self.ours or self.model.lower().startswith("qwen") or len(names) == 1


def parse_brain(text: str) -> BrainFile:
    frontmatter = _FRONTMATTER.match(text)
    fields = {}
    for line in frontmatter[1].split("\n") if frontmatter else ():
        key, _, value = line.partition(":")
        fields[key.rstrip()] = value.strip().strip("\"'")
    return BrainFile(
        text=text,
        ours={"prose", "source_hash"} <= fields.keys() or not text.strip(),
        digest=fields.get("source_hash", "").lower().removeprefix("sha256:"),
        model=clip(one_line(fields.get("model", "")), 120),
        fresh=fields.get("prose", "fresh") == "fresh",
        body=text[frontmatter.end() :] if frontmatter else text,
    )
