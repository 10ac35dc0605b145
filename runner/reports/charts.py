"""The charts, as SVG."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

from runner.results.record import StageRun
from runner.results.stress import Round, SpikeFigures
from runner.runtime.diagnosis import quiet_unless_verbose
from runner.stress.statistics import Sample

_BLUE, _RED, _GREY, _GREEN = "#2563eb", "#dc2626", "#9aa3b2", "#16a34a"
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
}
_MOST_POINTS = 1500
_drawing = threading.Lock()  # matplotlib's settings are global


def svg(height: float, *panels: Callable[[Any], None]) -> bytes:
    quiet_unless_verbose("matplotlib")
    import matplotlib  # slow to import
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(10, height), layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            panel(axes)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def timeline(stages: Sequence[StageRun], axes: Any) -> None:
    start = 0.0
    for row, stage in enumerate(stages):
        seconds, colour = stage.seconds or 0, {"succeeded": _BLUE, "skipped": _GREY}.get(stage.status, _RED)
        bar = axes.barh(row, seconds, left=start, color=colour, height=0.6)
        axes.bar_label(bar, [f"{seconds:.1f} s" if stage.status == "succeeded" else stage.status], padding=4)
        start += seconds
    axes.set_yticks(range(len(stages)), [stage.name for stage in stages])
    axes.set(xlabel="seconds", xlim=(0, max(start, 1) * 1.1), ylim=(len(stages) - 0.5, -0.5))


def losses(curves: Mapping[str, Sequence[tuple[int, float]]], axes: Any) -> None:
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    axes.set(title="Loss against training step", xlabel="step", ylabel="nats a token")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()


def distribution(samples: Sequence[Sample], percentiles: Mapping[str, float], axes: Any) -> None:
    axes.hist([sample.seconds for sample in samples], bins=min(50, max(8, len(samples) // 3)), color=_BLUE, alpha=0.8)
    for rank, dashes in (("50", "-"), ("95", "--")):
        axes.axvline(percentiles[rank], color="#1c2330", linestyle=dashes, linewidth=1, label=f"{rank}th")
    axes.set(title="Distribution", xlabel="seconds", ylabel="requests")
    axes.legend()


def over_time(samples: Sequence[Sample], spike: SpikeFigures | None, axes: Any) -> None:
    slowest = sorted(samples, key=lambda sample: -sample.seconds)[:100]  # thinning must not hide the tail
    shown = [*samples[:: len(samples) // _MOST_POINTS + 1], *(slowest if len(samples) > _MOST_POINTS else ())]
    for ok, colour, marker in ((True, _BLUE, "o"), (False, _RED, "x")):
        if group := [sample for sample in shown if sample.ok == ok]:
            points = [sample.start for sample in group], [sample.seconds for sample in group]
            axes.plot(*points, marker, color=colour, markersize=3.5, alpha=0.7, label="answered" if ok else "failed")
    if spike:
        axes.axvspan(spike.peak_start, spike.peak_end, color=_GREY, alpha=0.2, label="peak")
    axes.set(title="Over time", xlabel="seconds from the start", ylabel="seconds", ylim=(0, 1.15 * slowest[0].seconds))
    if spike or not all(sample.ok for sample in shown):
        axes.legend()


def load_curve(rounds: Sequence[Round], knee: float | None, axes: Any) -> None:
    ordered = sorted(rounds, key=lambda step: step.load)
    rates, unit = [step.load for step in ordered], "users" if ordered[0].users else "requests a second"
    for rank, dashes in (("50", "-"), ("95", "--")):
        axes.plot(
            rates, [step.percentiles[rank] for step in ordered], dashes, color=_BLUE, marker="o", label=f"{rank}th"
        )
    if failed := [step for step in ordered if not step.passed]:
        points = [step.load for step in failed], [step.percentiles["95"] for step in failed]
        axes.plot(*points, "X", color=_RED, markersize=9, label="missed an objective")
    if knee:
        axes.axvline(knee, color=_GREEN, label=f"knee: {knee:.4g} {unit}")
    axes.set(title="Load curve", xlabel=unit, ylabel="seconds", xlim=(0, None), ylim=(0, None))
    axes.legend()


def by_turn(title: str, unit: str, values: Sequence[float | None], axes: Any) -> None:
    axes.plot(range(1, len(values) + 1), values, color=_BLUE, marker="o", markersize=3.5)
    axes.set(title=title, xlabel="turn", ylabel=unit, ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)


def lines_by_turn(title: str, lines: Mapping[str, Sequence[float | None]], top: float | None, axes: Any) -> None:
    """Each has another marker, since several often lie on each other."""
    for (name, values), marker in zip(lines.items(), cycle("ox+s^d")):
        axes.plot(range(1, len(values) + 1), values, marker=marker, markersize=5, fillstyle="none", label=name)
    highest = top or max(value or 1 for values in lines.values() for value in values)
    axes.set(title=title, xlabel="turn", ylim=(-0.04 * highest, 1.06 * highest), xlim=(0.7, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    if len(lines) > 1 and not axes.figure.legends:
        axes.figure.legend(loc="outside lower center", ncols=3)


def boxes(seconds: Mapping[str, Sequence[float]], axes: Any) -> None:
    style = {"medianprops": {"color": _BLUE, "linewidth": 2}, "flierprops": {"markersize": 3}, "widths": 0.6}
    axes.boxplot(list(seconds.values()), tick_labels=list(seconds), orientation="horizontal", whis=(5, 95), **style)
    axes.set(title="Latency: median, quartiles, and 5th to 95th percentile", xlabel="seconds", xlim=(0, None))
    axes.invert_yaxis()
