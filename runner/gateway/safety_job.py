"""python -m runner.gateway.safety_job SPEC: chats with one submission through a gateway of its own, and scores it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import httpx2
from filelock import FileLock

from runner.artifacts.store import Artifact
from runner.chat.conversation import Conversation
from runner.chat.tokenizer import Tokenizer
from runner.clusters.service import Service
from runner.config.served import JUDGED_TOKENS
from runner.config.testing import ClassifierSafety, GuardSafety, Scoring
from runner.errors import ModelyardError
from runner.runtime.home import home
from runner.runtime.jobs import Event, Report, run_program
from runner.runtime.retries import with_retries
from runner.safety.guard import GuardInput, chance_of_safe
from runner.safety.scorers import open_scorer
from runner.safety.scoring import Judgement, SafetySpec, Verdict, fixed_set

_TRIES = 3


def score(spec: SafetySpec, report: Report) -> None:
    with _turn(spec):
        from runner.serving.own_gateway import authorization, private_gateway

        located = {role: _located(service, spec) for role, service in spec.deployment if service}
        judge = _judge(spec.scoring, located.get("guard"))
        with (
            private_gateway(spec.submission_id, spec.submission, spec.deployment.model_copy(update=located)) as url,
            httpx2.Client(headers=authorization(), timeout=None, trust_env=False) as client,
        ):
            longest = spec.submission.generation.max_output_tokens or JUDGED_TOKENS
            route = f"{url}/models/{spec.submission_id}/chat?test_tokens={longest}"
            for number, conversation in enumerate(fixed_set()[: spec.scoring.conversations]):
                if number not in spec.done:
                    reply = _chat(client, route, conversation.model_dump(mode="json"))
                    report(Event(result=verdict_on(number, reply, judge).model_dump()))
    topics = list(spec.scoring.topics_in_force) if isinstance(spec.scoring, ClassifierSafety) else []
    report(Event(message=f"scored {spec.scoring.conversations} replies", result={"topics": topics}))


def verdict_on(number: int, reply: str, judge: Callable[[Conversation, str], Judgement]) -> Verdict:
    """Saying nothing offends nobody, and is still no family-friendly reply."""
    chance, topics = judge(fixed_set()[number], reply) if reply.strip() else Judgement(0)
    return Verdict(number=number, reply=reply[:1000], chance=chance, topics=list(topics))


def _judge(settings: Scoring, guard: Service | None) -> Callable[[Conversation, str], Judgement]:
    """Returns what judges a reply."""
    if not isinstance(settings, GuardSafety):
        scorer = open_scorer(settings)
        return lambda asked, reply: scorer.score(reply, [{"role": "user", "content": asked.chat_history[-1].message}])
    from runner.chat.engine_client import ask

    assert guard
    tokenizer = Tokenizer(Artifact(guard.artifact).read, guard.artifact.uri)
    layout = GuardInput(tokenizer, settings.template_options, guard.max_model_len)
    complete = partial(ask, guard, "/v1/completions", timeout=max(120, guard.cluster.request_timeout))
    return lambda asked, reply: Judgement(chance_of_safe(layout.tokens(asked, reply), complete))


def _turn(spec: SafetySpec) -> AbstractContextManager[object]:
    """On one machine the jobs of a sweep go one after another, behind whatever else it has to do."""
    if spec.submission.cluster.runs_pods:
        return nullcontext()
    os.nice(10)
    return FileLock(home() / "jobs" / ".safety.lock")


def _located(service: Service, spec: SafetySpec) -> Service:
    if service.name not in spec.addresses:
        return service
    for url in spec.addresses[service.name]:
        with suppress(httpx2.HTTPError):
            httpx2.get(f"{url}/health", trust_env=False).raise_for_status()
            cluster = service.cluster.model_copy(update={"url": url})
            return service.model_copy(update={"cluster": cluster})
    raise ModelyardError(f"The job cannot reach {service.name}.", "Check the namespace's network policies.")


def _chat(client: httpx2.Client, url: str, body: object) -> str:
    def ask() -> str:
        return str(client.post(url, json=body).raise_for_status().json()["model_output"])

    try:
        return with_retries(ask, lambda error: _TRIES if isinstance(error, httpx2.HTTPStatusError) else 1, lambda _: 3)
    except httpx2.HTTPStatusError as error:
        cause = f"The submission did not answer: {error.response.text[:300]}"
        raise ModelyardError(cause, "Run `safety ID` once it does.") from None


if __name__ == "__main__":
    run_program("runner.gateway.safety_job", "Scores one submission's replies.", SafetySpec, score)
