import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "sessions", sa.Column("digest", sa.String, primary_key=True), sa.Column("expires", sa.DateTime, nullable=False)
    )
