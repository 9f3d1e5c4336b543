"""Pieces of plain text: a marked block in a user's file, and a file that is all Sidecar's. Both come from `hooks/`."""

import json
import re
from dataclasses import dataclass
from string import Template

from sidecar.editors.editor import Place, Program, Unusable
from sidecar.system.shells import for_shell
from sidecar.templates import shipped_text

_SIGNATURE = "Written by `sidecar connect"


def _filled(template: str, program: Program) -> str:
    text = Template(shipped_text(f"hooks/{template}"))
    return text.safe_substitute(sidecar=for_shell(program), sidecar_words=json.dumps(list(program)))


@dataclass(frozen=True)
class Block:
    """The template's first and last lines are its marks. It goes to the end of a file."""

    template: str

    def add(self, text: str, program: Program) -> str:
        block = _filled(self.template, program)
        found = self._find(text)
        if found is None:
            return self._inserted(text, block)
        return text if found[0].split() == block.split() else text[: found.start()] + block + text[found.end() :]

    def remove(self, text: str, original: str) -> str:
        while found := self._find(text):
            text = self._joined(text[: found.start()], text[found.end() :])
        return text

    def _inserted(self, text: str, block: str) -> str:
        if not text:
            return block
        return text + ("\n" if text.endswith("\n") else "\n\n") + block

    def _joined(self, before: str, after: str) -> str:
        return (before.removesuffix("\n") if before.endswith("\n\n") else before) + after

    def _find(self, text: str) -> re.Match[str] | None:
        begin, *_, end = shipped_text(f"hooks/{self.template}").splitlines()
        opening, closing = (rf"^{re.escape(mark)}[ \t\r]*$" for mark in (begin, end))
        blocks = list(re.finditer(rf"{opening}.*?{closing}\n?", text, re.DOTALL | re.MULTILINE))
        if len(re.findall(f"{opening}|{closing}", text, re.MULTILINE)) != 2 * len(blocks):
            raise Unusable(f"has only one of the lines `{begin}` and `{end}`; remove it or restore the other")
        return blocks[0] if blocks else None


class ScriptBlock(Block):
    """It goes to the top of a shell script, where no `exit` or `exec` can come before it."""

    def _inserted(self, text: str, block: str) -> str:
        if text and not text.startswith("#!"):
            return block + text
        first, _, rest = text.partition("\n")
        return f"{first or '#!/bin/sh'}\n{block}{rest}"

    def _joined(self, before: str, after: str) -> str:
        return "" if before + after == "#!/bin/sh\n" else before + after


@dataclass(frozen=True)
class WholeFile:
    template: str

    def add(self, text: str, program: Program) -> str:
        if text.strip() and _SIGNATURE not in text:
            raise Unusable("is not Sidecar's; rename it")
        return _filled(self.template, program)

    def remove(self, text: str, original: str) -> str:
        return "" if _SIGNATURE in text else text


def instructions(*names: str, default: str | None = None) -> Place:
    """The block that tells the agent of Sidecar, in the first of these files that exists."""
    return Place(Block("instructions.md"), names, default)
