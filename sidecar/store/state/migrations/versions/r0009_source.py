"""The grant to read source text. Local agents get it, since they can open the files; no token does."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("principals", sa.Column("can_read_source", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute("UPDATE principals SET can_read_source = TRUE WHERE kind != 'token'")
