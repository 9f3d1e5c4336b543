"""One planned change to one file: how it reads as a diff, and how it is carried out."""

import difflib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from sidecar.editors.receipts import Receipt, Receipts
from sidecar.editors.user_file import UserFile
from sidecar.files import replace_file


@dataclass(frozen=True)
class FileChange:
    """None stands for no file. With a `receipt` it connects, and without one it disconnects.

    `aside` is where the file at `path` moves when connecting, and what moves back when disconnecting.
    """

    path: Path
    before: bytes | None
    after: bytes | None
    receipt: Receipt | None = None
    script: bool = False
    aside: Path | None = None

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "changed"

    def diff(self) -> list[str]:
        """The changed lines alone, since their neighbours may hold the user's keys."""
        old, new = (UserFile.of(data).text.splitlines() for data in (self.before, self.after))
        return [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]

    def apply(self, receipts: Receipts) -> None:
        if self.before == self.after:
            return
        if self.receipt is not None:
            receipts.keep(self.path, self.receipt)
        if self.after is not None:
            self._write(self.after)
        elif self.aside is not None:
            os.replace(self.aside, self.path)
        else:
            self.path.unlink()
        if self.receipt is None:
            receipts.settle(self.path)

    def _write(self, data: bytes) -> None:
        if self.before is not None:
            mode = stat.S_IMODE(self.path.stat().st_mode)
            replace_file(self.path, data, mode=mode)
            self.path.chmod(mode)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.aside is not None:
            os.replace(self.path, self.aside)
        try:
            replace_file(self.path, data, mode=0o777 if self.script else 0o666)
        except OSError:
            if self.aside is not None:
                os.replace(self.aside, self.path)
            raise
