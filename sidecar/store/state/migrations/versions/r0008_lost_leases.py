"""The claims and tasks that their holders lost, and have yet to be told of."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "lost_leases",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("holder", "holder_id", "site", "space", "subject", "cause")
        ),
    )
    op.create_index("lost_leases_by_holder", "lost_leases", ["holder_id"])
    op.create_index("lost_leases_by_age", "lost_leases", ["at"])
