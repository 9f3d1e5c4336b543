"""The question of what a change touches."""

from sidecar.api.impact_text import text_of
from sidecar.api.impact_values import Impact
from sidecar.api.operation import argument
from sidecar.api.search import CodeOperation


class AskImpact(CodeOperation[Impact], name="impact", tool="impact"):
    """What a diff touches: changed symbols and signatures, their users, calls left broken, the tests to run, notes,
    claims, and collisions with other worktrees. Use it after editing, or to review a branch."""

    base: str = argument(default="", description="A git revision to branch from. Default: the uncommitted work.")
    paths: list[str] | None = argument(
        default=None, description="Only these; if unchanged, what a change there would touch."
    )

    def tool_text(self, result: Impact) -> str:
        return text_of(result)
