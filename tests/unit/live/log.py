"""A reply log that is written in process, with the hashes that a gateway would make."""

import json
from datetime import timedelta

from sqlalchemy import select

from runner import api
from runner.chat.conversation import Conversation
from runner.live import tables
from runner.live.entries import Entry, Reply, Score
from runner.live.hashes import Hashes, split_id
from runner.live.inference import mark
from runner.live.writing import write
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.runtime.clock import now
from testbed.entered import enter

A, B = "org-a_v1", "org-b_v1"


def messages(*said, system=None):
    turns = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(said)]
    return [{"role": "system", "content": system}, *turns] if system else turns


class Log:
    def __init__(self, folder):
        self.registry = registry = Registry.open()
        for name in "ab":
            enter(registry, name, folder, "http://127.0.0.1:9")
        registry.fleets.set_aliases("prod", {"chat": {A: 60, B: 40}})
        self.database, self.hashes = (
            Database(tables.url_of_the_log(registry.database)),
            Hashes(registry.apps.hash_key()),
        )
        self.time, self.waiting = now() - timedelta(days=2), []

    def ask(self, user, *said, after=10, member=A, shares=None, system=None, keep=timedelta(30), **facts):
        """The last text is the reply. Returns its id."""
        self.time += timedelta(seconds=after)
        *history, text = said
        conversation, shares = Conversation.from_messages(messages(*history, system=system)), shares or {A: 60, B: 40}
        facts = {"app": "web", "status": 200, "submission_id": member, "failed": False, "seconds": 1.0} | facts
        reply = Reply(self.hashes.new_id("reply", "web", self.time), self.time, self.time + keep, **facts)
        reply.user, reply.is_named = self.hashes.user(user or conversation.speaker), bool(user)
        reply.alias, reply.split, reply.assigned = "chat", split_id("chat", shares), member
        mark(reply, self.hashes, conversation, text if reply.is_whole else None)
        texts = {"conversation": conversation.model_dump(), "reply": text, "calls": [], "other_replies": []}
        self.waiting.append(Entry(reply, shares, None, json.dumps(texts), reply.expires))
        return reply.id

    def rate(self, reply_id, value, name="rating"):
        self.time += timedelta(seconds=1)
        self.waiting.append(Score(reply_id, name, float(value), self.time, self.time + timedelta(30)))

    def write(self):
        write(self.database, self.waiting)
        self.waiting = []

    def having(self, finding):
        """Returns the texts of those replies."""
        self.write()
        return {api.reply(one.id).texts["reply"] for one in api.replies() if getattr(one, finding)}

    def value(self, name, member=A):
        self.write()
        return next(one for one in api.live("chat").members if one.submission_id == member).metrics[name].value

    def rows(self, table):
        with self.database.read() as session:
            return session.execute(select(table).order_by(*table.primary_key)).all()
