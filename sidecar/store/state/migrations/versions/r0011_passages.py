"""An anchor belongs to a passage of its note, outlasts it, and has the text of the code that it cites.

Those that exist have no passage yet. The notes share each out among the passages with its citation when they open.
"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("CREATE TABLE earlier_anchors AS SELECT * FROM note_anchors")
    op.drop_table("note_anchors")
    op.create_table(
        "note_anchors",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("note", "file", "symbol")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("blob", "title")),
        sa.Column("digest", sa.Text),
        *(
            sa.Column(name, sa.Text, nullable=False, server_default="", primary_key=True)
            for name in ("site", "passage")
        ),
        *(sa.Column(name, sa.Text, nullable=False, server_default="") for name in ("core", "also_true_of")),
        *(sa.Column(name, sa.Integer, nullable=False, server_default="1") for name in ("line", "code_line")),
        sa.Column("neighbours", sa.Text),
        sa.Column("in_force", sa.Boolean, nullable=False, server_default=sa.true()),
    )
    op.create_index("note_anchors_by_file", "note_anchors", ["file"])
    names = "note, file, symbol, blob, title, digest, site"
    op.execute(f"INSERT INTO note_anchors ({names}, in_force) SELECT {names}, note NOT LIKE '.%' FROM earlier_anchors")
    op.drop_table("earlier_anchors")
    op.create_table(
        "cited_code", sa.Column("digest", sa.Text, primary_key=True), sa.Column("text", sa.Text, nullable=False)
    )
