revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    """No table changes. This keeps release 0.2 out, which would give each service stored from now on the pod of 0.1."""
