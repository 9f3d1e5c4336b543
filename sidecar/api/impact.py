"""The question of what a change touches."""

from sidecar.api.impact_text import text_of
from sidecar.api.impact_values import Impact
from sidecar.api.operation import argument
from sidecar.api.search import CodeOperation


class AskImpact(CodeOperation[Impact], name="impact", tool="impact"):
    """After editing, or to review a branch: the changed symbols, their users, broken calls, tests to run, and
    collisions with other worktrees."""

    base: str = argument(default="", description="A git revision. Default: uncommitted work.")
    paths: list[str] | None = argument(default=None, description="Only these, changed or not.")

    def tool_text(self, result: Impact) -> str:
        return text_of(result)
