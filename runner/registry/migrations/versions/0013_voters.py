import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "voter_pairs",
        sa.Column("first", sa.String, primary_key=True),
        sa.Column("second", sa.String, primary_key=True),
        sa.Column("voter", sa.String, primary_key=True),
        sa.Column("battles", sa.Integer, nullable=False),
        sa.Column("wins", sa.Double, nullable=False),
    )
    op.add_column("battles", sa.Column("voter", sa.String))
    op.add_column("vote_files", sa.Column("columns", sa.String))
    op.add_column("vote_files", sa.Column("keys", sa.LargeBinary))
    op.execute("DELETE FROM fits")  # they were measured from a mean that any newcomer could move
