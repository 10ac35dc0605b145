import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "battle_texts",
        sa.Column("battle_id", sa.String, sa.ForeignKey("battles.id"), primary_key=True),
        sa.Column("expires", sa.DateTime, nullable=False, index=True),
        sa.Column("voter", sa.String, index=True),
        sa.Column("user_name", sa.String, nullable=False, index=True),
        sa.Column("conversation", sa.JSON, nullable=False),
        sa.Column("left", sa.String, nullable=False),
        sa.Column("right", sa.String, nullable=False),
    )
