"""Measures one submission on a set of conversations, unless the registry has that already."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from runner.artifacts.store import Artifact
from runner.chat.conversation import Conversation
from runner.chat.formatter import InputFormatter
from runner.chat.window import Window
from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.config.served import JUDGED_TOKENS
from runner.errors import ModelyardError
from runner.evaluation.cases import CaseSet, built_in_set
from runner.evaluation.flags import flags_of
from runner.evaluation.items import Item, items_of
from runner.evaluation.scoring import score, score_the_built_in_set
from runner.evaluation.users import UserSet
from runner.operations.engine_access import ask_engine, ask_for_replies
from runner.operations.jobs import exclusive_load_lease
from runner.operations.reporter import Reporter
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment
from runner.registry.tables import MeasurementRow, SubmissionRow

_LEAST_TIMEOUT = 120
_MESSAGE_KEPT = 500


def ask(service: Service, route: str, body: dict[str, Any]) -> dict[str, Any]:
    return ask_engine.get()(service, route, body, max(_LEAST_TIMEOUT, service.cluster.request_timeout))


class Written(NamedTuple):
    text: str
    was_cut_off: bool
    """It reached the submission's own limit."""
    was_stopped: bool
    """It reached the evaluation's."""


@dataclass(frozen=True)
class Measurer:
    submission_id: str
    config: Config
    deployment: Deployment
    registry: Registry
    reporter: Reporter

    @classmethod
    def of_a_row(cls, row: SubmissionRow, registry: Registry, reporter: Reporter) -> "Measurer | None":
        deployment = stored_deployment(row)
        return cls(row.id, stored_config(row), deployment, registry, reporter) if deployment else None

    @cached_property
    def formatter(self) -> InputFormatter:
        model = self.deployment.model
        window = Window.of(self.config.generation, model.max_model_len, is_for_a_test=True)
        return InputFormatter(self.config.formatter, window, Artifact(model.trained).read, model.trained.uri)

    def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        return ask(self.deployment.model, "/v1/completions", body)

    def stored(self, cases: CaseSet | UserSet, skip: int = 0) -> MeasurementRow | None:
        return self.registry.measurements.newest(self.submission_id, cases.name, self.deployment.model.name, skip)

    def measure(self, cases: CaseSet, afresh: bool = False) -> MeasurementRow:
        if not afresh and (earlier := self.stored(cases)):
            if cases.replies:
                text = f"using the replies stored on {earlier.time:%Y-%m-%d}; `evaluate --fresh` asks for new ones"
                self.reporter.log(text, important=self.deployment.model.remote is not None)
            return earlier
        with exclusive_load_lease(self.registry, self.deployment, self.reporter):
            if not afresh and (earlier := self.stored(cases)):  # another variant has just measured their baseline
                return earlier
            done, total = count(1), len(cases.cases) + cases.replies

            def advance() -> None:
                self.reporter.display.progress(min(next(done), total), total, "requests")

            items = self._with_replies(cases, self._scored(cases, advance), advance)
            stored = [item.model_dump(mode="json", exclude_defaults=True) for item in items]
            return self.registry.measurements.add(self.submission_id, cases.name, self.deployment.model.name, stored)

    def require_room_beside(self, candidate: "Measurer", role: str, fix: str) -> None:
        """The candidate cannot sleep during its run, so it would wait for GPUs that only it could free."""
        both = {one.name: one.footprint for one in (*candidate.deployment.services, *self.deployment.answering)}
        cluster = candidate.config.cluster
        is_asleep = any(self.registry.powers.is_resting(service.name) for service in self.deployment.answering)
        is_over = (
            cluster.max_gpus and self.config.cluster.name == cluster.name and sum(both.values()) > cluster.max_gpus
        )
        if is_asleep and is_over:
            raise ModelyardError(
                f"The {role} {self.submission_id} is asleep, and cluster.max_gpus has no room for it beside "
                f"{candidate.submission_id}.",
                fix,
            )

    def replies(
        self,
        conversations: Sequence[Conversation],
        tokens: int | None,
        advance: Callable[[], None] = lambda: None,
        seeded: bool = False,
    ) -> list[Written]:
        own_limit = self.config.generation.max_output_tokens
        limit = min(filter(None, [tokens, own_limit]), default=JUDGED_TOKENS)
        asked = ask_for_replies.get()(
            self.submission_id, self.config, self.deployment, conversations, limit, advance, seeded
        )
        return [
            Written(text, ran_out and limit == own_limit, ran_out and limit != own_limit) for text, ran_out in asked
        ]

    def _scored(self, cases: CaseSet, advance: Callable[[], None]) -> list[Item]:
        if self.deployment.model.remote:  # a chat API scores no text
            return [Item() for _ in cases.cases]
        built_in = built_in_set()
        if cases is not built_in and cases.name.startswith(built_in.name) and (row := self.stored(built_in)):
            return [item.model_copy(update={"likeliest": []}) for item in items_of(row)[: len(cases.cases)]]
        engine, items = (self.formatter, self.deployment.model.max_model_len, self.complete), []
        scored = (
            score_the_built_in_set(*engine) if cases is built_in else (score(case, *engine) for case in cases.cases)
        )
        for item in scored:
            items.append(item)
            advance()
        return items

    def _with_replies(self, cases: CaseSet, items: list[Item], advance: Callable[[], None]) -> list[Item]:
        asked = cases.cases[: cases.replies]
        if not asked:
            return items
        replies = self.replies([case.conversation for case in asked], cases.output_tokens, advance)
        own_limit, answered = self.config.generation.max_output_tokens, []
        for case, item, (reply, was_cut_off, was_stopped) in zip(asked, items, replies, strict=False):
            flags = flags_of(reply, was_cut_off, case.conversation.user_name)
            is_too_long = own_limit is not None and len(item.tokens) > own_limit
            excused = flags_of(case.reference, is_too_long, case.conversation.user_name) if case.reference else []
            seen = {
                "message": case.message[-_MESSAGE_KEPT:],
                "reply": reply,
                "flags": flags,
                "reference_flags": excused,
                "was_stopped": was_stopped,
            }
            answered.append(item.model_copy(update=seen))
        return answered + items[len(asked) :]
