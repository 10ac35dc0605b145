"""What a command line selects: one submission, a sweep or a fleet. All of it is valid before any of it runs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal

from runner.checkpoint.runs import is_a_pattern, matching_folders
from runner.config.compose import Composed, Composer
from runner.config.config import JUDGED, MAX_ENTRANTS, OF_DIALOGUES, Config, RunOptions
from runner.config.fleet import Entry, Fleet, read_fleet, read_sweep
from runner.config.metrics import WIN_RATE
from runner.config.overrides import MAX_VARIANTS, check_count, expand, quote_value
from runner.config.rollout import RolloutSettings
from runner.config.search_space import Axis, SearchSpace
from runner.config.testing import REWARD
from runner.errors import InputError, ModelyardError, suggest

PLACE = re.compile(r"(.+?\.ya?ml)(?::(\d+))?:? ")
"""A config error begins like this when it knows its file."""

_FEWEST_TO_JUDGE = 6


@dataclass(frozen=True)
class Variant:
    name: str
    composed: Composed

    @property
    def config(self) -> Config:
        return self.composed.config


@dataclass(frozen=True)
class Selection:
    kind: Literal["one", "sweep", "fleet"]
    variants: list[Variant]
    fleet: Fleet | None = None
    search: SearchSpace | None = None
    """If this is set, the variants are only the edges of what the search may choose."""


def select(composer: Composer, arguments: Sequence[str], multirun: bool = False) -> Selection:
    selection = _selected(composer, arguments, multirun)
    if any(variant.config.race.enabled for variant in selection.variants):
        _check_the_race(selection)
    if any(variant.config.search.kind != "none" for variant in selection.variants):
        _check_the_search(selection)
    return selection


def _check_the_search(selection: Selection) -> None:
    if selection.search is None:
        raise InputError(
            "A search is chosen in a fleet, or in a file that describes one submission.",
            "Put search=tpe on the command line, or in a file of conf/sweep/.",
        )
    configs = [variant.config for variant in selection.variants]
    for config in configs:
        assert config.search.kind != "none"
        if config.evaluation.kind == "none":
            raise InputError(
                "A search goes by the evaluation, and this has evaluation=none.", "Add evaluation=default."
            )
        has_a_judge = config.reward_model if config.evaluation.judge == REWARD else config.evaluation.judge
        objective = config.search.objective
        if objective in OF_DIALOGUES and not config.evaluation.dialogue.is_played:
            raise InputError(
                f"The search goes by {objective}, and no dialogues are played.",
                "Set evaluation.dialogue.turns to 2 or more, and .conversations to 1 or more.",
            )
        too_few = config.evaluation.control_length and config.evaluation.dialogue.conversations < _FEWEST_TO_JUDGE
        if objective == "dialogue_win_rate" and too_few:
            raise InputError(
                f"Fewer than {_FEWEST_TO_JUDGE} dialogues give no win rate that allows for length.",
                "Raise evaluation.dialogue.conversations, to 30 or more.",
            )
        if objective in JUDGED and (not has_a_judge or (objective == "win_rate" and config.evaluation.replies == 0)):
            raise InputError(
                "The search goes by the win rate, and some of its variants would have no judge or no replies. "
                "A reward model is served only with a generation.best_of above 1 and a temperature above 0.",
                "Set evaluation.judge to a URL, or narrow the search, or set search.objective=loss.",
            )
        if objective in JUDGED and config.evaluation.judge == REWARD and config.reward != configs[0].reward:
            raise InputError(
                "The search varies the reward model, which is also its judge, so the win rates could not be compared.",
                "Set evaluation.judge to a URL.",
            )
        if objective == "loss" and not any(map(_changes_the_loss, selection.search.axes)):
            raise InputError("Sampling and rewards do not change a loss.", "Set search.objective=win_rate.")
        if config.race.enabled and config.search.keep < 2:
            raise InputError("A race needs two variants, and search.keep is 1.", "Raise it.")


def _changes_the_loss(axis: Axis) -> bool:
    is_of_the_window = axis.key.endswith(("max_input_tokens", "window_step"))
    return is_of_the_window or not axis.key.lstrip("+").startswith(("generation", "reward"))


def _check_the_race(selection: Selection) -> None:
    configs = [variant.config for variant in selection.variants]
    if selection.kind != "sweep" or len(configs) < 2:
        raise InputError(
            f"race=true needs a sweep of two or more variants, and this is {'a fleet' if selection.fleet else 'one'}.",
            "Sweep a key, as in `-m generation.top_k=20,40 race=true`.",
        )
    if len({(config.race, config.ranking_group) for config in configs}) > 1:
        raise InputError("The variants of a race differ in `race` or in ranking_group.", "Give them one value.")
    if len(configs) > MAX_ENTRANTS and configs[0].race.entrants is None and not selection.search:
        raise InputError(
            f"That is {len(configs)} variants, and a race takes {MAX_ENTRANTS}.",
            "Set race.entrants, and the evaluation chooses so many.",
        )


def _selected(composer: Composer, arguments: Sequence[str], multirun: bool) -> Selection:
    named = dict(
        argument.lstrip("+").split("=", 1) for argument in arguments if re.match(r"\+*(fleet|sweep)=", argument)
    )
    rest = [argument for argument in arguments if not re.match(r"\+*(fleet|sweep)=", argument)]
    if "fleet" in named:
        if multirun or "sweep" in named:
            raise InputError("A fleet is not swept.", "Put the sweep in one of its entries' overrides.")
        return _fleet(composer, read_fleet(composer.folders, named["fleet"]), rest)
    entry = replace(read_sweep(composer.folders, named["sweep"]), name="") if "sweep" in named else Entry("", [], "")
    if _asks_for_a_search(composer, [*entry.overrides, *rest]):
        return _search(composer, entry, rest)
    if multirun or "sweep" in named:
        return _sweep(_variants(composer, entry, rest))
    variants = list(_each_checkpoint(composer, Variant("", composer.compose(rest))))
    return Selection("sweep" if variants[0].name else "one", variants)


def naming(variant: str, error: ModelyardError, where: str = "") -> ModelyardError:
    place = f"{where}: " if where and not PLACE.match(error.cause) else ""
    return type(error)(f"{place}{error.cause}" + (f" (variant: {variant})" if variant else ""), error.fix)


def _asks_for_a_search(composer: Composer, arguments: Sequence[str]) -> bool:
    chosen = [argument for argument in arguments if re.match(r"(?i)\+*search=", argument)]
    return bool(chosen) and composer.part(RunOptions, chosen[-1:]).search.kind != "none"


def _search(composer: Composer, entry: Entry, rest: Sequence[str]) -> Selection:
    name, variants = "", []
    try:
        space = SearchSpace.of(composer, [*entry.overrides, *rest])
        for point in space.edges():
            name = " ".join(space.varied(point))
            variants.append(Variant(name, space.compose(point)))
    except InputError as error:
        raise naming(name, error, entry.where) from None
    return Selection("sweep", variants, search=space)


def _sweep(variants: Iterator[Variant]) -> Selection:
    listed = list(islice(variants, MAX_VARIANTS + 1))
    check_count(len(listed))
    return Selection("sweep", listed)


def _variants(composer: Composer, entry: Entry, rest: Sequence[str]) -> Iterator[Variant]:
    name = entry.name
    try:
        for overrides, swept in expand([*entry.overrides, *rest], composer.folders):
            swept_keys = {override.partition("=")[0] for override in swept}
            unswept = [word for word in entry.name.split(" ") if word and word.partition("=")[0] not in swept_keys]
            name = " ".join([*unswept, *swept])
            yield from _each_checkpoint(composer, Variant(name, composer.compose(overrides)))
    except InputError as error:
        raise naming(name, error, entry.where) from None


def _each_checkpoint(composer: Composer, variant: Variant) -> Iterator[Variant]:
    """A pattern that matches nothing stays as it is, since `check` may run where the folders are not."""
    repo = variant.config.model.repo
    folders = matching_folders(repo) if is_a_pattern(repo) else []
    if not folders:
        yield variant
    check_count(len(folders))
    others = [
        argument for argument in variant.composed.arguments if argument.partition("=")[0].lstrip("+") != "model.repo"
    ]
    name = [word for word in variant.name.split(" ") if word and not word.startswith("model.repo=")]
    for folder in folders:
        text = quote_value(folder)
        shown = os.path.relpath(folder) if Path(folder).is_relative_to(Path.cwd()) else folder
        yield Variant(" ".join([*name, f"model.repo={shown}"]), composer.compose([*others, f"model.repo={text}"]))


def _fleet(composer: Composer, fleet: Fleet, rest: Sequence[str]) -> Selection:
    variants: dict[str, Variant] = {}
    own = {}
    for entry in fleet.entries:
        for variant in _variants(composer, entry, rest):
            if variant.name in variants:
                raise InputError(f"{entry.where}: {variant.name} is listed twice.", "Give one of them a `name`.")
            variants[variant.name], own[variant.name] = variant, entry.own
            check_count(len(variants))
    for alias, weights in fleet.aliases.items():
        for name in weights.keys() - variants.keys():
            raise InputError(f"{fleet.alias_lines[alias]}: this fleet lists no {name!r}.", suggest(name, variants))
    for alias, rollout in fleet.rollouts.items():
        _check_the_rollout(rollout, fleet.aliases[alias], variants, fleet.rollout_lines[alias])
    return Selection("fleet", list(variants.values()), replace(fleet, own_overrides=own))


def _check_the_rollout(
    rollout: RolloutSettings, weights: Mapping[str, float], variants: Mapping[str, Variant], where: str
) -> None:
    name = rollout.to
    if name not in variants:
        raise InputError(f"{where}: this fleet lists no {name!r}.", suggest(name, variants))
    if weights.get(name):
        raise InputError(
            f"{where}: {name} has a share of this alias already.",
            "Remove the rollout if it is complete. Otherwise leave that member out of the alias.",
        )
    config = variants[name].config
    if not config.replies.keep:
        raise InputError(f"{where}: a rollout goes by the reply log, and replies.keep is null.", "Set it.")
    if rollout.shadow and config.model.url and not rollout.shadow_outside:
        raise InputError(
            f"{where}: shadow traffic would send users' conversations to {name}, which is an outside endpoint.",
            "Add `shadow_outside: true` to the rollout if it may have them. Otherwise remove `shadow`.",
        )
    if rollout.guards.get(WIN_RATE) is not None and rollout.judge_of(config) is None:
        raise InputError(
            f"{where}: the rollout guards {WIN_RATE}, and {name} has no judge that may read users' conversations.",
            "Give it a reward model, or set its evaluation.judge to a URL and add `shadow_outside: true`.",
        )
