import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "races",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("sweep", sa.String, nullable=False, index=True),
        sa.Column("is_open", sa.Boolean, nullable=False, index=True),
        sa.Column("changed", sa.DateTime, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
    )
