"""On real vLLM: what a long conversation costs on one replica and on two, and what a rolling restart loses."""

import asyncio
import gzip
import json
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import fmean, median
from typing import Any

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import Lacking, Target
from runner import api
from runner.clusters.service import Deployment
from runner.clusters.vllm import CPU_FLAGS, operating_flags
from runner.registry.registry import Registry
from testbed import smollm
from testbed.entered import enter
from testbed.pod_list import OVERRIDES, PORT, PodList, listing_pods, new_address

Messages = list[dict[str, str]]
WINDOW, FULL_AFTER = 1024, 40  # tokens; exchanges
TURNS, USERS, TURNS_EACH, AT_ONCE = 50, 24, 12, 8
_SECONDS_BEFORE_A_STOP = 5  # as the pods' preStop
_ON_A_CPU = {"VLLM_CPU_KVCACHE_SPACE": "4", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "OMP_NUM_THREADS": "1"}
_ON_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "VLLM_NO_USAGE_STATS": "1"}


@dataclass(frozen=True)
class Timed:
    first_token: float
    read: int
    cached: int


class Replica:
    """A process in place of a pod."""

    def __init__(self, name: str, command: Sequence[str], pods: PodList) -> None:
        self.name, self._pods, self._ip = name, pods, new_address()
        self._log = pods.kubeconfig.with_name(f"{name}.log")
        environment = os.environ | _ON_A_CPU | _ON_LOOPBACK | {"TORCH_COMPILE_DISABLE": "1"}
        with self._log.open("w") as log:
            where = [f"--host={self._ip}", f"--port={PORT}"]
            self._process = subprocess.Popen(
                [*command, *where], env=environment, stdout=log, stderr=log, start_new_session=True
            )

    def join(self) -> None:
        deadline = time.monotonic() + 600
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.HTTPError):
                self._get("/health")
                self._pods.ready[self.name] = self._ip
                return
            time.sleep(0.5)
        raise RuntimeError(f"vLLM did not start:\n{self._log.read_text()[-3000:]}")

    def answered(self) -> float:
        families = text_string_to_metric_families(self._get("/metrics"))
        return sum(
            one.value for family in families for one in family.samples if one.name == "vllm:request_success_total"
        )

    def stop(self) -> None:
        del self._pods.ready[self.name]
        time.sleep(_SECONDS_BEFORE_A_STOP)
        self._process.terminate()
        self._process.wait()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, 9)

    def _get(self, route: str) -> str:
        return httpx2.get(f"http://{self._ip}:{PORT}{route}", trust_env=False).raise_for_status().text


def run(folder: Path) -> Iterator[Target]:
    if not (program := os.environ.get("MODELYARD_TEST_VLLM")):
        raise Lacking("MODELYARD_TEST_VLLM")
    if not (data := os.environ.get("MODELYARD_TEST_DATA")):
        raise Lacking("MODELYARD_TEST_DATA")
    chats, model, registry = _joined(Path(data)), smollm.download(), Registry.open(create=True)
    settings = [*OVERRIDES, f"generation.max_input_tokens={WINDOW}", "cluster.request_timeout=120"]
    stepped = enter(registry, "stepped", model, None, *settings, service="served")
    sliding = enter(registry, "sliding", model, None, *settings, "generation.window_step=0", service="served")
    service = Deployment.of(registry.submissions.get(stepped).deployment or {}).model
    service = service.model_copy(update={"has_a_key": True})  # today's pod has the flags
    command = [program, "serve", *service.engine_arguments(), *operating_flags(service, 60)]
    command += ["--dtype=float32", *CPU_FLAGS]
    with ExitStack() as stack:
        pods = stack.enter_context(listing_pods(folder, registry.id))
        os.environ["KUBECONFIG"] = str(pods.kubeconfig)
        stack.callback(os.environ.pop, "KUBECONFIG")
        url = stack.enter_context(api.serve(manager=False))

        def start(name: str) -> Replica:
            replica = Replica(name, command, pods)
            stack.callback(replica.kill)
            replica.join()
            return replica

        first = start("first")
        chat = next(chats)
        before = _report("window_step=0", asyncio.run(_talk(url, sliding, [chat], TURNS)))
        after = _report("the default", asyncio.run(_talk(url, stepped, [chat], TURNS, "Be brief.")))
        yield Target("share of input tokens from the cache", _cached(after), at_least=0.8)
        yield Target("time to the first token, as a share", _first_token(after) / _first_token(before), at_most=0.25)

        many = [next(chats) for _ in range(USERS)]
        alone = _report(f"{USERS} users, one replica", asyncio.run(_talk(url, stepped, many, TURNS_EACH)))
        replicas = [first, start("second")]
        earlier = [replica.answered() for replica in replicas]
        shared = _report(f"{USERS} users, two", asyncio.run(_talk(url, stepped, many, TURNS_EACH, "Be brief.")))
        loads = [replica.answered() - count for replica, count in zip(replicas, earlier, strict=True)]
        yield Target("cached share on two replicas, against one", _cached(shared) / _cached(alone), at_least=0.9)
        yield Target("the busier one's requests, times its share", max(loads) / fmean(loads), at_most=1.25)

        def roll() -> None:
            for place, replica in enumerate(replicas):
                replica.stop()
                replicas[place] = start(f"{replica.name}-again")
            time.sleep(_SECONDS_BEFORE_A_STOP)

        def crash() -> None:
            time.sleep(_SECONDS_BEFORE_A_STOP)
            replicas[0].kill()
            time.sleep(2 * _SECONDS_BEFORE_A_STOP)

        for label, event, streams in (("a rolling restart", roll, True), ("a replica's crash", crash, False)):
            outcomes = asyncio.run(_under_load(url, stepped, chats, event, streams))
            print(f"{label}: {dict(outcomes)}", flush=True)
            yield Target(f"requests that failed in {label}", outcomes.total() - outcomes["answered"], at_most=0)


def _joined(data: Path) -> Iterator[Messages]:
    """Yields real conversations, joined until each is well past the window."""
    with gzip.open(data / "chats/rated-chats.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    random.Random(0).shuffle(rows)
    messages: Messages = []
    for row in rows:
        messages += row["messages"][: len(row["messages"]) // 2 * 2]
        if len(messages) > 2 * (FULL_AFTER + TURNS + USERS):
            yield messages
            messages = []


async def _ask(client: httpx2.AsyncClient, model: str, messages: Messages, tokens: int, stream: bool = True) -> Timed:
    body = {"model": model, "messages": messages, "max_tokens": tokens, "stream": stream}
    started, first_token, usage = time.perf_counter(), 0.0, dict[str, Any]()
    async with client.stream(
        "POST", "/v1/chat/completions", json=body | {"stream_options": {"include_usage": True}}
    ) as answer:
        async for line in answer.raise_for_status().aiter_lines():
            if line.startswith(("data: {", "{")):
                event, first_token = (
                    json.loads(line.removeprefix("data: ")),
                    first_token or time.perf_counter() - started,
                )
                usage = event["usage"] or usage
    return Timed(first_token, usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"])


async def _talk(url: str, model: str, chats: Sequence[Messages], turns: int, system: str = "Be kind.") -> list[Timed]:
    """Each conversation has filled the window. The turn before those that count is sent too, as it would have been."""
    places = asyncio.Semaphore(AT_ONCE)
    async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=600) as client:

        async def user(chat: Messages) -> list[Timed]:
            taken = []
            for exchange in range(FULL_AFTER, FULL_AFTER + turns + 1):
                messages = [{"role": "system", "content": system}, *chat[: 2 * exchange + 1]]
                async with places:
                    taken.append(await _ask(client, model, messages, tokens=2))
            return taken[1:]

        return [turn for taken in await asyncio.gather(*map(user, chats)) for turn in taken]


async def _under_load(
    url: str, model: str, chats: Iterator[Messages], event: Callable[[], None], streams: bool
) -> Counter[str]:
    """A stream that has begun cannot move to another replica, so only an orderly stop is tried with `streams`."""
    outcomes, happening = Counter[str](), asyncio.create_task(asyncio.to_thread(event))
    async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=600) as client:

        async def user(chat: Messages, stream: bool) -> None:
            for exchange in cycle(range(10)):
                if happening.done():
                    return
                try:
                    await _ask(client, model, chat[: 2 * exchange + 1], 16, stream)
                    outcomes["answered"] += 1
                except (httpx2.HTTPError, KeyError) as error:
                    outcomes[str(error)[:60]] += 1

        await asyncio.gather(happening, *(user(next(chats), streams and number % 2 == 0) for number in range(AT_ONCE)))
    return outcomes


def _report(label: str, turns: list[Timed]) -> list[Timed]:
    first_token, mean_input = _first_token(turns), fmean(turn.read for turn in turns)
    print(
        f"{label:<26}{_cached(turns):5.0%} cached{first_token:7.2f} s to the first token{mean_input:6.0f} tokens",
        flush=True,
    )
    return turns


def _cached(turns: Sequence[Timed]) -> float:
    return sum(turn.cached for turn in turns) / sum(turn.read for turn in turns)


def _first_token(turns: Sequence[Timed]) -> float:
    return median(turn.first_token for turn in turns)
