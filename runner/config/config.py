"""The whole of a composed config, and the sections that say how a run goes about its work."""

from typing import Annotated, Literal

from pydantic import Field

from runner.config.identity import NotIdentity
from runner.config.served import Submission
from runner.config.site import Site
from runner.config.strict import Count, Strict

MAX_ENTRANTS = 64
Objective = Literal["win_rate", "loss", "dialogue_win_rate", "dialogue_faults", "repetition"]
JUDGED = ("win_rate", "dialogue_win_rate")
"""These objectives need a baseline and a judge, and more of them is better."""
OF_DIALOGUES = ("dialogue_win_rate", "dialogue_faults", "repetition")


class BatchSettings(Strict):
    max_parallel: Annotated[int, Field(ge=1, le=64)]
    max_gpus: Count | None
    max_rolling: Count


class RaceSettings(Strict):
    enabled: bool
    margin: Annotated[float, Field(ge=1, le=200)]
    entrants: Annotated[int, Field(ge=2, le=MAX_ENTRANTS)] | None


class NoSearch(Strict):
    kind: Literal["none"]


class TpeSearch(Strict):
    kind: Literal["tpe"]
    trials: Annotated[int, Field(ge=1, le=1000)]
    objective: Objective
    keep: Annotated[int, Field(ge=1, le=MAX_ENTRANTS)]
    seed: Annotated[int, Field(ge=0, le=10**6)]


class RunOptions(Strict):
    batch: BatchSettings
    race: Annotated[RaceSettings, NotIdentity()] = RaceSettings(enabled=False, margin=10, entrants=None)
    search: Annotated[NoSearch | TpeSearch, Field(discriminator="kind"), NotIdentity()] = NoSearch(kind="none")


class Config(RunOptions, Site, Submission):
    """A submission, at a site, with a run's options. The three share the YAML's top level.

    Code that needs only one of the three asks for that type, so mypy keeps it from reading the others.
    """
