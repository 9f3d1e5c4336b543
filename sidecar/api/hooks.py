"""What hooks and proxies send, and write by hand to start fast. An older release's may call, so the JSON is fixed."""

from dataclasses import dataclass
from typing import Literal

from sidecar.api.operation import Operation


@dataclass(frozen=True)
class HookAnswer:
    """`context` is for the model alone, while `text` may be shown to the user too."""

    text: str = ""
    blocks: bool = False
    context: str = ""


class AskHook(Operation[HookAnswer], name="hook", needs_state=False):
    """`pid` is the hook's own, and `paths` are relative to its worktree."""

    event: Literal["session-start", "before-edit", "after-edit", "pre-commit"]
    editor: str
    session: str
    pid: int
    paths: list[str]


class IntroduceProxy(Operation[None], name="hook.introduce", needs_state=False):
    """What a proxy has learnt of its editor since its greeting."""

    holder: str
    sessions: list[str]
    client: str | None = None
