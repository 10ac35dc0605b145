import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    policies = op.create_table(
        "policies",
        sa.Column("cluster", sa.String, primary_key=True),
        sa.Column("policy", sa.JSON, nullable=False),
    )
    # Each cluster starts with the settings of its latest deployment.
    submissions = sa.table("submissions", sa.column("config", sa.JSON), sa.column("status"), sa.column("changed"))
    live = sa.select(submissions.c.config).where(submissions.c.status.in_(["deployed", "inactive"]))
    latest = {}
    for config in op.get_bind().scalars(live.order_by(submissions.c.status.desc(), submissions.c.changed)):
        if {"cluster", "arena", "manager"} <= config.keys():
            latest[config["cluster"]["name"]] = {"arena": config["arena"], "grace": config["manager"]["grace"]}
    op.bulk_insert(policies, [{"cluster": cluster, "policy": policy} for cluster, policy in latest.items()])
