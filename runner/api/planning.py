"""Says what a run would do."""

from collections.abc import Iterable, Mapping
from contextvars import copy_context
from typing import TYPE_CHECKING, NamedTuple

from runner.api.arguments import Paths, folders_of, opened, overrides_of, selection_of
from runner.api.progress import Announcer, OnProgress
from runner.errors import InputError
from runner.results.review import Review

if TYPE_CHECKING:
    from runner.config.folders import Folders
    from runner.config.selection import Selection
    from runner.planning.plan import Plan
    from runner.registry.registry import Registry


class Sketch(NamedTuple):
    plans: dict[str, "Plan"]
    base_plans: dict[str, "Plan"] | None = None
    base_aliases: Mapping[str, Mapping[str, float]] | None = None
    """None if there is no base, or if it is not valid."""


def plan(
    overrides: Iterable[str] = (),
    *,
    multirun: bool = False,
    base: str | None = None,
    config_dirs: Paths = (),
    on_progress: OnProgress | None = None,
    registry: "Registry | None" = None,
) -> Review:
    """Returns what `run` would create, reuse, keep and retire, and what that would cost. It changes nothing.

    With `base`, a git commit, each variant is compared with the config as it was there.
    """
    from runner.lifecycle.review import review

    def work() -> Review:
        words, folders = overrides_of(overrides), folders_of(config_dirs)
        selection = selection_of(words, multirun, folders)
        if selection.search:
            Announcer(on_progress).line("A search proposes its variants as it runs. These are the edges of its ranges.")
        sketched = sketch(selection, words, multirun, folders, base, Announcer(on_progress), registry)
        return review(selection, sketched.plans, sketched.base_plans, opened(registry), sketched.base_aliases)

    return copy_context().run(work)  # so that a later call does not inherit this one's distrust of new stores


def sketch(
    selection: "Selection",
    overrides: list[str],
    multirun: bool,
    folders: "Folders",
    base: str | None,
    announcer: Announcer,
    registry: "Registry | None" = None,
) -> Sketch:
    """Returns the plans of the selection and of the base. From then on only the base's stores are contacted."""
    from runner.planning.history import folders_at
    from runner.planning.planner import Planner
    from runner.planning.spilling import spread_over_engines
    from runner.storage.folder import trusted_endpoints

    planner = Planner(sketch=True, registry=registry)

    def plans_of(selected: "Selection") -> dict[str, "Plan"]:
        return spread_over_engines(planner.plan_all(selected), opened(registry))

    if base is None:
        return Sketch(plans_of(selection))
    before: dict[str, Plan] = {}
    aliases: Mapping[str, Mapping[str, float]] | None = {}
    with folders_at(folders, base) as earlier:
        try:
            if selection.fleet is None or selection.fleet.name in earlier.options("fleet"):
                at_the_base = selection_of(overrides, multirun, earlier)
                before, aliases = plans_of(at_the_base), at_the_base.fleet.aliases if at_the_base.fleet else {}
        except InputError as error:  # this change may be what mends it
            aliases = None
            announcer.line(f"Compared with nothing, as the base is not valid: {error.cause}")
    trusted_endpoints.set(frozenset(plan.config.storage.endpoint_url for plan in before.values()))
    return Sketch(plans_of(selection), before, aliases)
