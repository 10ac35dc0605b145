"""How the stages reach an engine, and how they put it under load. Tests of orchestration hand in stand-ins."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal, Protocol

from runner.agent.settings import WEIGHTS_ROUTE
from runner.chat.conversation import Conversation
from runner.clusters.cluster import State
from runner.clusters.connect import cluster_of
from runner.clusters.service import Deployment, Service
from runner.config.served import Submission
from runner.config.testing import Stress
from runner.errors import ModelyardError
from runner.stress.locust_process import Measured, run_profile
from runner.stress.protocol import Target


class AskEngine(Protocol):
    def __call__(self, service: Service, route: str, body: dict[str, Any], timeout: float, /) -> dict[str, Any]: ...


class AskForReplies(Protocol):
    def __call__(
        self,
        name: str,
        submission: Submission,
        deployment: Deployment,
        conversations: Sequence[Conversation],
        tokens: int,
        on_reply: Callable[[], None],
        seeded: bool,
        /,
    ) -> list[tuple[str, bool]]: ...


class LoadRunner(Protocol):
    def __call__(
        self, url: str, stress: Stress, target: Target, on_update: Callable[[Measured], None], /
    ) -> Measured: ...


def _ask_over_http(service: Service, route: str, body: dict[str, Any], timeout: float) -> dict[str, Any]:
    from runner.chat.engine_client import ask  # aiohttp is slow to import, and a plan asks no engine

    return ask(service, route, body, timeout)


def _reply_over_http(*arguments: Any) -> list[tuple[str, bool]]:
    from runner.evaluation.replying import ask_for_replies

    return ask_for_replies(*arguments)


ask_for_replies: ContextVar[AskForReplies] = ContextVar("ask_for_replies", default=_reply_over_http)
ask_engine: ContextVar[AskEngine] = ContextVar("ask_engine", default=_ask_over_http)
load_runner: ContextVar[LoadRunner] = ContextVar("load_runner", default=run_profile)


def state_of(service: Service) -> State | Literal["hung"]:
    """An engine that holds other weights is of no more use than one that hangs. It may take a minute to be sure."""
    cluster = cluster_of(service)
    state = cluster.state(service)
    return (
        "hung"
        if state in ("ready", "starting") and (cluster.is_hung(service) or _holds_other_weights(service))
        else state
    )


def answers(service: Service, seconds: float) -> bool:
    """Sends the smallest request that makes the engine run its model."""
    answer = ask_engine.get()(service, *service.smallest_request, seconds)
    return bool(answer.get("choices" if service.task == "generate" else "data"))


def ask_for_its_weights(service: Service, instead_of: object = None) -> dict[str, object]:
    """With `instead_of`, an engine that holds those weights swaps them for the service's."""
    return ask_engine.get()(service, WEIGHTS_ROUTE, {"instead_of": instead_of}, 60)


def _holds_other_weights(service: Service) -> bool:
    """An engine that does not answer has another fault, which is found elsewhere."""
    with suppress(ModelyardError):
        return bool(service.shape) and ask_for_its_weights(service).get("weights") != service.asked_as
    return False
