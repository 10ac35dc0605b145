import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "searches", sa.Column("name", sa.String, primary_key=True), sa.Column("state", sa.JSON, nullable=False)
    )
