"""Turns a sweep that has run into a race. The same sweep again finds its race, and enters only what is new."""

from collections.abc import Mapping

from runner.config.config import MAX_ENTRANTS, Config
from runner.converge.command import Run, Workplace
from runner.converge.run import converge
from runner.errors import InputError
from runner.evaluation.items import items_of
from runner.evaluation.ranking import Entrant as Evaluated
from runner.evaluation.ranking import rank
from runner.experiments.races import judge_races
from runner.experiments.sweeps import with_entrants
from runner.planning import keys
from runner.registry.experiments import RACES_LEASE
from runner.registry.registry import Registry
from runner.registry.stored import stored_result
from runner.results.race import Entrant, Race
from runner.results.stages import EvaluationResult
from runner.runtime.clock import now


def start_race(run: Run) -> Race | None:
    """The variants have run. Those that the evaluation lets in end deployed, and the others are set aside."""
    config = next(iter(run.intent.plans.values())).config
    passed = {run.outcomes[name].submission_id: name for name in run.intent.plans if not run.outcomes[name].error}
    chosen = _best_by_evaluation(run.workplace, passed, config.race.entrants)
    left_out = [one.submission_id for one in run.outcomes.values() if one.went_live and one.submission_id not in chosen]
    intent = run.intent.with_wishes(unwanted=dict.fromkeys(left_out, "an evaluation that left it out of the race"))
    outcomes = converge(with_entrants(intent, frozenset(chosen.values())), run.workplace, run).outcomes
    entrants = {outcomes[name].submission_id: name for name in chosen.values() if not outcomes[name].error}
    sweep = keys.key("race/1", sorted(plan.fingerprint for plan in intent.plans.values()))[:16]
    return enter_race(run.workplace, sweep, entrants, config)


def enter_race(site: Workplace, sweep: str, variants: Mapping[str, str], config: Config) -> Race | None:
    """`variants` has each one's name by its id. It returns None if there is nobody to race."""
    registry, say = site.registry, site.display.line
    with registry.leases.hold(RACES_LEASE, waiting=lambda holder: None):
        live = {name: variants[name] for name in variants if registry.submissions.get(name).status == "deployed"}
        earlier = registry.races.of_sweep(sweep)
        race = _with_entrants(earlier or _new_race(config), live).model_copy(update={"margin": config.race.margin})
        if len(race.racing) > 1:
            reopened = dict.fromkeys(("ended", "winner", "outcome", "fleet_change")) | {"announced": False}
            race = race.model_copy(update=reopened)
            race = race if earlier else registry.races.add(sweep, race)
            registry.races.save(race)
            _supersede_smaller_races(registry, race)
        elif earlier is None:
            say(f"There is no race: {len(live)} of the variants passed and is live, and a race needs two.")
            return None
    for action in judge_races(registry):  # they may have had votes before
        say(f"{action.action} {action.subject}: {action.reason}")
    race = registry.races.of_sweep(sweep) or race
    from runner.arena.race import with_standings  # numpy is slow to import

    return with_standings(race, registry.races.field(race))


def _new_race(config: Config) -> Race:
    undecided = dict.fromkeys(("ended", "votes_to_go", "leader", "winner", "outcome", "fleet_change"))
    settings = {"ranking_group": config.ranking_group, "margin": config.race.margin}
    start = {"number": 0, "started": now().isoformat(timespec="seconds"), "entrants": [], "votes": 0}
    return Race.model_validate(start | settings | undecided | {"announced": False})


def _with_entrants(race: Race, live: Mapping[str, str]) -> Race:
    """One that was withdrawn and is live again comes back. One that was beaten does not."""
    entrants = {entrant.submission_id: entrant for entrant in race.entrants}
    for name, variant in live.items():
        if name not in entrants or entrants[name].state == "withdrawn":
            entrants[name] = Entrant.new(name, variant)
    return race.model_copy(update={"entrants": list(entrants.values())})


def _supersede_smaller_races(registry: Registry, race: Race) -> None:
    """A sweep that has grown takes the place of its earlier race, whose votes count for it too."""
    for other in registry.races.open():
        if other.number != race.number and not other.ended and set(other.racing) <= set(race.racing):
            ending = {"ended": race.started, "outcome": f"Race {other.number} goes on as race {race.number}."}
            registry.races.save(other.model_copy(update=ending | {"announced": True}))


def _best_by_evaluation(site: Workplace, passed: Mapping[str, str], most: int | None) -> dict[str, str]:
    """The evaluation leaves out only those that it has found worse than the last one that it lets in."""
    if most is None or len(passed) <= most:
        return dict(passed)
    registry, evaluated = site.registry, []
    for name in passed:
        result = stored_result(registry.submissions.get(name), EvaluationResult)
        if result and (items := items_of(registry.measurements.get(result.measurement))):
            evaluated.append(Evaluated(name, result, items))
    ranking, worse = rank(evaluated), set[str]()
    if ranking and len(ranking.ordered) > most:
        figures = [(one.tier, round(ranking.figures[one.name], 4)) for one in ranking.ordered]
        worse = {
            one.name
            for one, figure in list(zip(ranking.ordered, figures, strict=True))[most:]
            if figure != figures[most - 1]
        }
    chosen = {name: variant for name, variant in passed.items() if name not in worse}
    advice = "Set evaluation.baseline, so that it can compare sampling and rewards."
    if len(chosen) > MAX_ENTRANTS:
        raise InputError(
            f"The evaluation cannot narrow {len(chosen)} variants down to the {MAX_ENTRANTS} of a race.", advice
        )
    if len(chosen) > most:
        site.display.line(f"The evaluation cannot tell which {most} are the best, so {len(chosen)} enter. {advice}")
    return chosen
