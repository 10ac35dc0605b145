import secrets

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def _needed(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind) for name in names]


def upgrade() -> None:
    hash_keys = op.create_table("hash_keys", sa.Column("key", sa.String, primary_key=True))
    op.bulk_insert(hash_keys, [{"key": secrets.token_hex(32)}])
    op.create_table(
        "alias_moves",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("alias", sa.String, nullable=False, index=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("by", sa.String, nullable=False),
        sa.Column("commit", sa.String),
        sa.Column("weights", sa.JSON, nullable=False),
    )
    op.create_table(
        "app_keys",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("app", sa.String, nullable=False),
        sa.Column("aliases", sa.JSON, nullable=False),
        sa.Column("rate", sa.String),
        sa.Column("created", sa.DateTime, nullable=False),
        *_optional(sa.DateTime, "revoked", "last_used"),
        *_needed(sa.BigInteger, "requests", "refused", "input_tokens", "output_tokens"),
        sa.Column("spent_until", sa.Double, nullable=False),
    )
    op.create_table(
        "score_names",
        *_needed(sa.String, "app", "name"),
        sa.Column("expires", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("app", "name"),
    )
    _the_log()


def _the_log() -> None:
    op.create_table(
        "replies",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("expires", sa.DateTime, nullable=False, index=True),
        *_needed(sa.String, "app", "flaws"),
        *_optional(sa.String, "request_id", "user", "alias", "split", "assigned", "submission_id", "parent"),
        *_needed(sa.Integer, "status", "depth"),
        *_optional(sa.Double, "seconds", "first_token_seconds"),
        *_needed(sa.BigInteger, "input_tokens", "cached_tokens", "output_tokens"),
        *_optional(sa.BigInteger, "question_hash", "turn_hash", "text_hash", "last_turn_hash", "last_text_hash"),
        *_needed(sa.Boolean, "is_named", "is_message", "repeats", "retried", "chosen", "rejected"),
        sa.Column("failed", sa.Boolean),
        sa.Column("went_on", sa.DateTime),
    )
    for name in ("request_id", "user", "app", "alias", "submission_id", "turn_hash", "text_hash"):
        op.create_index(f"ix_replies_{name}", "replies", [name, "time"])
    op.create_table(
        "reply_texts",
        sa.Column("reply_id", sa.String, primary_key=True),
        sa.Column("expires", sa.DateTime, nullable=False, index=True),
        sa.Column("texts", sa.String, nullable=False),
    )
    op.create_table(
        "reply_scores",
        *_needed(sa.String, "reply_id", "name"),
        sa.Column("value", sa.Double, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("expires", sa.DateTime, nullable=False, index=True),
        sa.PrimaryKeyConstraint("reply_id", "name"),
    )
    op.create_table(
        "user_counts",
        *_needed(sa.String, "user", "alias", "member", "split"),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("user", "alias", "member", "split"),
    )
    op.create_table(
        "splits",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("alias", sa.String, nullable=False, index=True),
        *_needed(sa.JSON, "shares", "sums"),
    )
