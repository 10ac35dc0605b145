import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from runner.config.compose import compose
from runner.errors import ModelyardError
from runner.registry.registry import Registry
from runner.registry.tables import Base, LeaseRow, ServiceRow
from runner.reports.records import records
from runner.runtime.clock import now
from runner.runtime.home import home
from tests.command import DATA


@pytest.fixture
def registry():
    return Registry.open()


@pytest.fixture(scope="module")
def submission():
    return compose(["model.repo=org/model"]).config


def claim(registry, submission, fingerprint="f", new_version=False):
    facts = {"source_digest": "d", "architecture": "LlamaForCausalLM", "parameters": 23_572_403_200}
    return registry.submissions.claim(fingerprint, submission, new_version, **facts)[0]


def refuse(holder):
    raise BlockingIOError(holder)


def test_the_migrations_build_the_tables(registry):
    with registry.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


@pytest.mark.parametrize(("stable", "cause"), [("deployed", "stopped"), ("torndown", "admin")])
def test_a_member_that_was_pulled_under_an_earlier_release_stays_out(registry, submission, stable, cause):
    names = [claim(registry, submission, fingerprint) for fingerprint in ("stable", "canary", "of a sweep")]
    for name, fleet in zip(names, ("prod", "prod", "sweep/1"), strict=True):
        registry.fleets.join(fleet, name, name)
    with registry.database.write() as session:
        session.execute(
            text("UPDATE submissions SET status = 'torndown', retired_because = 'admin', deployment = '{}'")
        )
        session.execute(text(f"UPDATE submissions SET status = '{stable}' WHERE fingerprint = 'stable'"))
        of_the_log = ("replies", "reply_texts", "reply_scores", "user_counts", "splits", "hash_keys", "score_names")
        for table in (
            "fleet_sources",
            "token_marks",
            "policies",
            "alias_moves",
            "app_keys",
            "rollbacks",
            "shadow_pairs",
            *of_the_log,
        ):
            session.execute(text(f"DROP TABLE {table}"))
        for added in (
            "fleet_members.is_listed",
            "fleet_members.entry",
            "sessions.role",
            "battle_texts.size",
            "aliases.steering",
            "stages.fix",
        ):
            session.execute(text(f"ALTER TABLE {added.replace('.', ' DROP COLUMN ')}"))
        session.execute(text("UPDATE alembic_version SET version_num = '0013'"))
    assert [Registry.open().submissions.get(name).retired_because for name in names[1:]] == [cause, "admin"]


def test_a_registry_from_a_newer_release_is_refused_untouched(registry):
    with registry.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = (home() / "registry.db").read_bytes()
    with pytest.raises(ModelyardError, match="newer Modelyard"):
        Registry.open()
    assert (home() / "registry.db").read_bytes() == before


def test_a_fingerprint_means_its_newest_submission(registry, submission):
    assert [claim(registry, submission) for _ in range(2)] == ["org-model_v1"] * 2
    assert claim(registry, submission, new_version=True) == claim(registry, submission) == "org-model_v2"
    registry.submissions.set_status("org-model_v2", "torndown", "a test")
    assert claim(registry, submission) == "org-model_v3"


def test_claims_at_once_never_share_a_version(submission):
    with ThreadPoolExecutor(8) as pool:
        names = set(pool.map(lambda n: claim(Registry.open(), submission, str(n)), range(16)))
    assert names == {f"org-model_v{n}" for n in range(1, 17)}


def test_a_record_has_chaiverses_fields_and_null_for_what_is_not_measured(registry, submission):
    (record,) = records(registry, [registry.submissions.get(claim(registry, submission))])
    fields = {line.partition(":")[0] for line in (DATA / "records/kaniwara.txt").read_text().splitlines()}
    assert fields <= record.keys()
    assert (record["model_size"], record["model_group"]) == ("24B", "org/model")
    assert [record[key] for key in ("win_ratio", "celo_rating", "family_friendly_score")] == [None] * 3


def test_a_lease_keeps_others_out_until_it_ends_or_expires(registry):
    with registry.leases.hold("x", refuse):
        with pytest.raises(BlockingIOError, match=str(os.getpid())), registry.leases.hold("x", refuse):
            pass
        with registry.database.write() as session:
            session.execute(update(LeaseRow).values(expires=now() - timedelta(seconds=1)))
        with registry.leases.hold("x", refuse):
            pass


def test_the_lease_of_a_dead_process_is_void_at_once(registry):
    script = "import os\nfrom runner.registry.registry import Registry\n"
    script += "with Registry.open().leases.hold('x', print): os._exit(7)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 7
    with registry.leases.hold("x", refuse):
        pass


def test_a_service_is_held_by_the_live_and_by_running_runs(registry, submission):
    name = claim(registry, submission)
    with registry.leases.hold(f"submission/{name}", refuse):
        registry.holds.take(name, ServiceRow(name="s", spec={"a": 1}, removing=False, cluster="c", gpus=1))
        assert registry.holds.mark_if_unheld("s") is None
    assert registry.holds.mark_if_unheld("s") == {"a": 1}
    assert registry.holds.take(name, ServiceRow(name="s", spec={"a": 1}, removing=False, cluster="c", gpus=1)), (
        "the removal was begun, and never finished"
    )
    registry.submissions.set_status(name, "deployed", "a test", deployment={"model": {"name": "old", "replicas": 1}})
    assert not registry.holds.is_held("s"), "a trial service lapses with the run that was upgrading to it"
    registry.submissions.update(name, deployment={"model": {"name": "s", "replicas": 4}})
    assert registry.holds.mark_if_unheld("s") is None
    assert [registry.holds.replicas_wanted("s", besides) for besides in (None, name)] == [4, 0]
