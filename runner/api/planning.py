"""Says what a run would do."""

from collections.abc import Iterable
from contextvars import copy_context
from typing import TYPE_CHECKING

from runner.api.arguments import Paths, folders_of, opened, overrides_of, selection_of
from runner.api.progress import Announcer, OnProgress
from runner.errors import InputError
from runner.results.review import Review

if TYPE_CHECKING:
    from runner.config.folders import Folders
    from runner.config.selection import Selection
    from runner.planning.plan import Plan
    from runner.registry.registry import Registry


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
        plans, before = sketch(selection, words, multirun, folders, base, Announcer(on_progress), registry)
        return review(selection, plans, before, opened(registry))

    return copy_context().run(work)  # so that a later call does not inherit this one's distrust of new stores


def sketch(
    selection: "Selection",
    overrides: list[str],
    multirun: bool,
    folders: "Folders",
    base: str | None,
    announcer: Announcer,
    registry: "Registry | None" = None,
) -> tuple[dict[str, "Plan"], dict[str, "Plan"] | None]:
    """Returns the plans of the selection and of the base. From then on only the base's stores are contacted."""
    from runner.planning.history import folders_at
    from runner.planning.planner import Planner
    from runner.planning.spilling import spread_over_engines
    from runner.storage.folder import trusted_endpoints

    planner = Planner(sketch=True, registry=registry)

    def plans_of(selected: "Selection") -> dict[str, "Plan"]:
        return spread_over_engines(planner.plan_all(selected), opened(registry))

    if base is None:
        return plans_of(selection), None
    before: dict[str, Plan] = {}
    with folders_at(folders, base) as earlier:
        try:
            if selection.fleet is None or selection.fleet.name in earlier.options("fleet"):
                before = plans_of(selection_of(overrides, multirun, earlier))
        except InputError as error:  # this change may be what mends it
            announcer.line(f"Compared with nothing, as the base is not valid: {error.cause}")
    trusted_endpoints.set(frozenset(plan.config.storage.endpoint_url for plan in before.values()))
    return plans_of(selection), before
