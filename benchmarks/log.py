"""What the reply log costs a request, whether it keeps up on PostgreSQL, and how it answers with ten million rows."""

import asyncio
import json
import os
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import func, select

from benchmarks.gateway import Way, time_in_turns
from benchmarks.measure import Lacking, Target, measure, modelyard
from runner import api
from runner.live import tables, writing
from runner.live.entries import Entry, Reply
from runner.live.hashes import Hashes, split_id
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.runtime.clock import now
from runner.serving.routing import ranked
from testbed import smollm
from testbed.entered import enter
from testbed.postgres import serving_postgres
from testbed.restarts import load_through_restarts
from testbed.slots import serving_slots

WRITTEN, COPIES, ROUNDS = 100_000, 100, 25
ON, OFF, TEXTS = "with the log", "with replies.keep=null", "with replies.keep_texts"


def run(folder: Path) -> Iterator[Target]:
    if not shutil.which("initdb"):
        raise Lacking("PostgreSQL's initdb")
    tokenizer = smollm.download(weights=False)
    with _on_postgres():
        yield from _cost_to_a_request(tokenizer)
    with _on_postgres():
        yield from _through_restarts(tokenizer)
    with _on_postgres():
        yield from _with_many_rows(tokenizer, "PostgreSQL")
    yield from _with_many_rows(tokenizer, "SQLite")


@contextmanager
def _on_postgres() -> Iterator[None]:
    with serving_postgres() as port:
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        with patch.dict(os.environ, MODELYARD_DATABASE_URL=url):
            yield


def _cost_to_a_request(tokenizer: Path) -> Iterator[Target]:
    registry, words = Registry.open(create=True), random.Random(0).choices(Path(__file__).read_text().split(), k=60)
    with ExitStack() as stack:
        engine = stack.enter_context(serving_slots(reply=lambda body: " ".join(words)))
        name = enter(registry, "bench", tokenizer, engine.url, "generation.max_input_tokens=1024")
        registry.fleets.set_aliases("prod", {"chat": {name: 1}})
        settings = {OFF: ["replies.keep=null"], ON: [], TEXTS: ["replies.keep_texts=true"]}
        ways = {
            label: Way(stack.enter_context(api.serve(given, manager=False)), "chat")
            for label, given in settings.items()
        }
        times, rates = asyncio.run(time_in_turns(ways, engine, ROUNDS, seconds=1))
    for label in ways:
        print(f"{label:<26}{times[label]:6.2f} ms {rates[label]:7.0f} requests a second", flush=True)
    yield Target("milliseconds that the log adds to a request", times[ON] - times[OFF], at_most=0.5)
    yield Target("and at full load", 1000 / rates[ON] - 1000 / rates[OFF], at_most=0.5)


def _through_restarts(tokenizer: Path) -> Iterator[Target]:
    answered = load_through_restarts(tokenizer, seconds=10)
    with Registry.open().database.read() as session:
        logged = set(session.scalars(select(tables.replies.c.id)))
    counted = sum(member.replies for member in api.live("chat").members)
    print(f"two gateways answered {len(answered):,} requests through a restart of each", flush=True)
    yield Target(
        "of them not logged, or logged and not answered", len(logged.symmetric_difference(answered)), at_most=0
    )
    yield Target("the difference from what `live` counts", abs(counted - len(answered)), at_most=0)


def _with_many_rows(tokenizer: Path, kind: str) -> Iterator[Target]:
    registry = Registry.open(create=True)
    shares = {enter(registry, name, tokenizer, "http://127.0.0.1:9"): 50.0 for name in ("stable", "canary")}
    registry.fleets.set_aliases("prod", {"chat": shares})
    log, entries = Database(tables.url_of_the_log(registry.database)), _entries(registry, shares)
    rates = {"an empty log": _write(log, entries)}
    _multiply(log)
    rates["the full one"] = _write(log, _entries(registry, shares, seed=1)[:10_000])
    with log.read() as session:
        rows = session.scalar(select(func.count()).select_from(tables.replies))
    print(f"{kind}, {rows:,} rows. Written a second: " + ", ".join(f"{n:,.0f} to {what}" for what, n in rates.items()))
    measure("status chat", modelyard("status", "chat"), runs=3)
    for command in (
        ["live", "chat"],
        ["replies", "show", entries[500].reply.id],
        ["replies", "list", "--user=0 7", "--app=web"],
    ):
        cost = measure(" ".join(command[:2]), modelyard(*command), runs=3)
        yield Target(f"seconds for `{' '.join(command[:2])}` on {kind}", cost.seconds, at_most=2)


def _entries(registry: Registry, shares: dict[str, float], seed: int = 0) -> list[Entry]:
    """Each of 6,000 users holds one conversation."""
    hashes, chance, start = Hashes(registry.apps.hash_key()), random.Random(seed), now() - timedelta(days=1 - seed / 2)
    entries, latest = [], dict[str, int]()
    for number in range(WRITTEN):
        name, time = f"{seed} {chance.randrange(6000)}", start + timedelta(seconds=number / 10)
        reply = Reply(hashes.new_id("chatcmpl", "web", time), time, time + timedelta(days=30), "web", 200)
        reply.user, reply.is_named, reply.is_message, reply.failed = hashes.user(name), True, True, False
        reply.alias, reply.split, reply.seconds = "chat", split_id("chat", shares), chance.random()
        reply.assigned = reply.submission_id = ranked("chat", name, shares)[0]
        reply.last_turn_hash = reply.last_text_hash = latest.get(name)
        reply.question_hash = reply.turn_hash = reply.text_hash = latest[name] = chance.getrandbits(62)
        entries.append(Entry(reply, shares))
    return entries


def _write(log: Database, entries: list[Entry]) -> float:
    started = time.perf_counter()
    for start in range(0, len(entries), 1000):
        writing.write(log, entries[start : start + 1000])
    return len(entries) / (time.perf_counter() - started)


def _multiply(log: Database) -> None:
    """Copies every user with all their rows, in SQL, which is ten times as fast as to write them."""
    changed = {"id": "id || n", "user": '"user" || n', "turn_hash": "turn_hash + n", "text_hash": "text_hash + n"}
    numbers = f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {COPIES - 1})"
    with log.read() as session:
        connection = session.connection()
        for index in tables.replies.indexes:
            index.drop(connection)
        for table in (tables.replies, tables.user_counts):
            names = [f'"{column.name}"' for column in table.c]
            values = ", ".join(changed.get(name.strip('"'), name) for name in names)
            connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({', '.join(names)}) {numbers} SELECT {values} FROM {table.name}, copies"
            )
        for index in tables.replies.indexes:
            index.create(connection)
        sums = connection.scalars(select(tables.splits.c.sums)).one()
        many = json.loads(json.dumps(sums), parse_int=lambda figure: int(figure) * COPIES)
        connection.execute(tables.splits.update().values(sums=many))
        if log.is_shared:
            connection.exec_driver_sql("ANALYZE")
        session.commit()
