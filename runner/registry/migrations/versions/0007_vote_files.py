import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "vote_files",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("file", sa.String, nullable=False),
        sa.Column("tag", sa.String, nullable=False),
        sa.Column("votes", sa.Integer, nullable=False),
        sa.Column("added", sa.Integer, nullable=False),
        sa.Column("builds_on", sa.JSON, nullable=False),
        sa.Column("content", sa.LargeBinary),
        sa.Column("removed", sa.DateTime),
    )
