"""Two days of made-up users, who go through the real routing, log and steering on a clock that is put back."""

import json
import random
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from runner.chat.conversation import Conversation, Turn
from runner.config.rollout import RolloutSettings
from runner.converge.manager import steer_the_traffic
from runner.live.entries import Entry, Reply, Score
from runner.live.hashes import Hashes, split_id
from runner.live.inference import mark
from runner.live.tables import url_of_the_log
from runner.live.writing import write
from runner.registry.apps import Use, digest_of
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.results.routing import Routing
from runner.runtime.clock import SystemClock, clock, now
from runner.serving.routing import ranked, route_of
from testbed.showcase.results import MESSAGES, PERSONA, REPLIES

_HOURS, _HOURS_AT_ONCE = 48, 4
_KEPT_FOR = timedelta(days=30)
# Each alias's app, and its new users in an hour.
_DEMAND = {"chat": ("web", 14), "support": ("helpdesk", 3), "tavern": ("phone", 4), "story": ("phone", 2)}


class _PutBack(SystemClock):
    behind = timedelta(hours=_HOURS + 1)

    def now(self) -> datetime:
        return super().now() - self.behind


def add_traffic(registry: Registry, ids: Mapping[str, str]) -> None:
    """The rollout of chat is under way, that of support has finished, and that of tavern is taken back."""
    put_back, log, chance = _PutBack(), Database(url_of_the_log(registry.database)), random.Random(0)
    retry_rates = {ids["warmer"]: 0.06, ids["talkative"]: 0.55}
    token = clock.set(put_back)
    try:
        for name, submission_id in ids.items():
            registry.fleets.join("prod", submission_id, name)
        members = {"chat": "stable", "support": "stable", "tavern": "pirate"}
        weights = {alias: {ids[member]: 1} for alias, member in members.items()}
        weights["story"] = {ids["pirate"]: 6, ids["long"]: 3, ids["bard"]: 1}
        settings = {
            "chat": RolloutSettings(to="warmer", steps=[10, 25, 50, 100], min_users=20, min_time="26h"),
            "support": RolloutSettings(to="wider", steps=[25, 50, 100], min_users=10, min_time="8h"),
            "tavern": RolloutSettings(to="talkative", steps=[25, 50, 100], min_users=20, min_time="24h"),
        }
        registry.fleets.set_aliases("prod", weights)
        put_back.behind -= timedelta(hours=1)
        registry.fleets.set_aliases(
            "prod", weights, rollouts={alias: (ids[one.to], one) for alias, one in settings.items()}
        )
        limits = {
            "web": (["chat"], "600/minute"),
            "phone": ([], None),
            "helpdesk": (["support"], None),
            "pilot": ([], None),
        }
        keys = {app: digest_of(registry.apps.create_key(app, *limit)) for app, limit in limits.items()}
        registry.apps.revoke_key("pilot")
        while put_back.behind:
            for alias in registry.fleets.aliases().values():
                app, users = _DEMAND[alias.name]
                batch = list(_visits(registry, alias, app, users * _HOURS_AT_ONCE, retry_rates, chance))
                write(log, batch)
                replies = [entry.reply for entry in batch if isinstance(entry, Entry)]
                tokens = sum(one.input_tokens for one in replies), sum(one.output_tokens for one in replies)
                registry.apps.add_uses({keys[app]: Use(now(), replies[-1].time, len(replies), 0, *tokens)})
            put_back.behind -= timedelta(hours=_HOURS_AT_ONCE)
            for action in steer_the_traffic(registry):
                registry.journal.add_action(action.subject, action.action, action.reason, action.evidence)
    finally:
        clock.reset(token)


def _visits(
    registry: Registry, alias: Routing, app: str, users: int, retry_rates: Mapping[str, float], chance: random.Random
) -> Iterator[Entry | Score]:
    shares, hashes = (
        route_of(alias, registry.submissions.states(alias.shares)).members,
        Hashes(registry.apps.hash_key()),
    )
    split, start = split_id(alias.name, shares, alias.attempt), now()
    for number in range(users):
        user, time = (
            f"visitor-{chance.randrange(10**7)}",
            start + timedelta(hours=_HOURS_AT_ONCE * number / (users + 1)),
        )
        member, history = ranked(alias.name, user, shares)[0], list[Turn]()
        for message in MESSAGES[: chance.randint(2, 4)]:
            history.append(Turn("You", message))
            conversation = Conversation(memory=PERSONA, bot_name="Bot", chat_history=tuple(history))
            for text in chance.sample(REPLIES, len(REPLIES)):
                time += timedelta(seconds=3)
                reply = Reply(hashes.new_id("chatcmpl", app, time), time, time + _KEPT_FOR, app, 200, failed=False)
                reply.user, reply.is_named, reply.alias, reply.split = hashes.user(user), True, alias.name, split
                reply.assigned = reply.submission_id = member
                reply.seconds, reply.output_tokens = chance.lognormvariate(0, 0.3), len(text) // 4
                reply.input_tokens, reply.cached_tokens = 20 * len(history) + 20, 20 * len(history) - 20
                mark(reply, hashes, conversation, text)
                yield Entry(reply, shares, texts=_texts(conversation, text), texts_expire=reply.expires)
                is_retried = chance.random() < retry_rates.get(member, 0.2)
                if chance.random() < 0.3:
                    yield Score(reply.id, "thumbs", float(not is_retried), time, reply.expires)
                if not is_retried:
                    break
            history.append(Turn("Bot", text))


def _texts(conversation: Conversation, reply: str) -> str:
    said = [("system", PERSONA), *((conversation.role_of(turn), turn.message) for turn in conversation.chat_history)]
    exact = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in said) + "<|im_start|>assistant\n"
    return json.dumps({"conversation": conversation.model_dump(mode="json"), "input": exact, "reply": reply})
