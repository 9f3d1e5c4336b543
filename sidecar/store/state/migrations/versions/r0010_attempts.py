"""What each attempt at a task gave and touched, on its lines of history. A task's present result joins its line."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for name, empty in (("traces", "[]"), ("seal", ""), ("result_refs", "[]"), ("result", "")):
        op.add_column("task_history", sa.Column(name, sa.Text, nullable=False, server_default=empty))
    op.execute(
        "UPDATE task_history SET (result, result_refs) = "
        "(SELECT result, result_refs FROM tasks WHERE tasks.id = task_history.task) "
        "WHERE number IN (SELECT max(number) FROM task_history WHERE move = 'complete' GROUP BY task)"
    )
