"""Plots as inline SVG. Their text stays text, which the browser draws in the page's fonts."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..evaluation.comparison import ModelRuns
from ..evaluation.curve import Point
from ..evaluation.scores import ScoreBin
from ..textio.lines import printable
from ..types import Counts
from .tables import shorten

_P = ParamSpec("_P")

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_GREY = "#8a94a0"
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": "#1f2933",
    "axes.labelcolor": "#55606c",
    "axes.edgecolor": "#c5ccd4",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "xtick.color": "#55606c",
    "ytick.color": "#55606c",
    "legend.frameon": False,
}
# Where a point's name may go: its offset, and how it is aligned there.
_PLACES = [(6, 0, "left"), (-6, 0, "right"), (0, 9, "center"), (0, -10, "center")]
_PLACES += [(x, y, "left" if x > 0 else "right") for y in (10, -11, 20, -21) for x in (5, -5)]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def as_svg(
    width: float, height: float
) -> Callable[[Callable[Concatenate[Axes, _P], None]], Callable[_P, Markup]]:
    """Turn a function that draws on an Axes into one that returns an <svg> element."""

    def decorate(draw: Callable[Concatenate[Axes, _P], None]) -> Callable[_P, Markup]:
        @wraps(draw)
        def plot(*args: _P.args, **kwargs: _P.kwargs) -> Markup:
            buffer = io.StringIO()
            # "default" sets aside the user's matplotlibrc; the salt makes the ids repeatable.
            styles = ["default", {**_STYLE, "svg.hashsalt": draw.__name__}]
            with style.context(styles), warnings.catch_warnings():  # type: ignore[arg-type]
                # Matplotlib only measures the text, so it need not have the glyphs.
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                figure = Figure((width, height), layout="constrained")
                draw(figure.subplots(), *args, **kwargs)
                metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
                figure.savefig(buffer, format="svg", metadata=metadata, transparent=True)
            svg = buffer.getvalue()
            # Every plot numbers its groups from 1, and ids must be unique in a page.
            return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))

        return plot

    return decorate


@as_svg(5.2, 2.7)
def threshold_plot(axes: Axes, curve: Mapping[float, Counts], threshold: float) -> None:
    # With nothing predicted, precision is undefined: the line ends there.
    precision = [counts.p if counts.predicted else np.nan for counts in curve.values()]
    axes.plot(list(curve), precision, color=colour(0), label="Precision")
    axes.plot(list(curve), [c.r for c in curve.values()], color=colour(1), label="Recall")
    axes.plot(list(curve), [c.f for c in curve.values()], color=colour(2), label="F1")
    if threshold:
        axes.axvline(threshold, color=_GREY, linestyle="--", linewidth=1, label="Now")
    # Recall falls to nothing at the scores' ceiling, which would flatten the rest of the curves.
    useful = [min(c.p, c.r) for limit, c in curve.items() if limit <= max(0.9, threshold)]
    low, high = min(useful, default=0.0) - 0.01, axes.get_ylim()[1]
    axes.set(xlabel="threshold", xlim=(0, 1), ylim=(max(low, -0.01), min(high, 1.01)))
    _show_percent(axes)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0)


@as_svg(5.2, 2.7)
def calibration_plot(axes: Axes, bins: Sequence[ScoreBin]) -> None:
    scores, precisions, sizes = np.array(bins).T
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=1)
    areas = 12 + 200 * sizes / sizes.max()
    axes.scatter(scores, precisions, s=areas, color=colour(0), alpha=0.75, clip_on=False)
    for score, precision, size in bins:
        axes.annotate(
            f"{size:,}", (score, precision), (0, 9), textcoords="offset points", ha="center", size=8
        )
    axes.set(xlabel="mean score", ylabel="share correct", xlim=(0, 1.04), ylim=(0, 1.14))
    _show_percent(axes)


@as_svg(5.6, 2.9)
def learning_plot(axes: Axes, points: Sequence[Point]) -> None:
    sizes, f1 = [point.n_texts for point in points], [point.result.micro.f for point in points]
    lows, highs = zip(*((p.result.intervals or {"f": [0, 1]})["f"] for p in points), strict=True)
    axes.fill_between(sizes, lows, highs, color=colour(0), alpha=0.15, linewidth=0)
    for point, value in zip(points, f1, strict=True):
        axes.scatter([point.n_texts] * len(point.per_fold), point.per_fold, s=10, color=_GREY)
        place = point.n_texts, value
        axes.annotate(f"{100 * value:.1f}", place, (7, -11), textcoords="offset points")
    axes.plot(sizes, f1, "o-", color=colour(0))
    axes.set(xlabel="labelled texts", ylabel="F1", xlim=(0, 1.12 * sizes[-1]))
    axes.xaxis.set_major_locator(_round_ticks(integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(y=0.12)
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -0.01), min(high, 1.01))
    _show_percent(axes)


@as_svg(3.6, 2.7)
def histogram(axes: Axes, lengths: Mapping[str, Sequence[int]]) -> None:
    limit = _limit(lengths)
    step = -(-limit // 30)
    edges = np.arange(0, limit + step, step) + 0.5
    for i, values in enumerate(lengths.values()):
        if values:
            shares = np.histogram(np.clip(values, 1, limit), edges)[0] / len(values)
            axes.stairs(shares, edges, color=colour(i), fill=True, alpha=0.1)
            axes.stairs(shares, edges, color=colour(i), linewidth=1.3)
    axes.set(xlabel="characters", ylabel="share of the split")
    axes.xaxis.set_major_locator(_round_ticks(integer=True))
    _show_percent(axes)


@as_svg(3.6, 2.7)
def box_plot(axes: Axes, lengths: Mapping[str, Sequence[int]]) -> None:
    for i, values in enumerate(lengths.values()):
        if values:
            # Whiskers in place of outliers, which would be thousands of SVG elements.
            axes.boxplot(
                values,
                positions=[i],
                widths=0.5,
                whis=(1, 99),
                showfliers=False,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": colour(i) + "55", "edgecolor": colour(i)},
                whiskerprops={"color": colour(i)},
                capprops={"color": colour(i)},
                medianprops={"color": "#1f2933"},
            )
    _name_splits(axes, list(lengths))


@as_svg(3.6, 2.7)
def violin_plot(axes: Axes, lengths: Mapping[str, Sequence[int]]) -> None:
    limit = _limit(lengths)
    for i, values in enumerate(lengths.values()):
        if not values:
            continue
        clipped = np.minimum(values, limit)
        if spread := clipped.std():
            # Scott's rule, but wide enough that whole numbers do not show as separate beads.
            bandwidth = max(len(values) ** -0.2, 0.5 / spread)
            parts = axes.violinplot(
                clipped, [i], widths=0.8, showextrema=False, bw_method=bandwidth
            )
            for body in parts["bodies"]:  # type: ignore[attr-defined]
                body.set(facecolor=colour(i) + "55", edgecolor=colour(i), alpha=None)
        axes.hlines(np.median(clipped), i - 0.15, i + 0.15, color="#1f2933", linewidth=1)
    _name_splits(axes, list(lengths))


def _round_ticks(*, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(7, steps=[1, 2, 5, 10], integer=integer)


def _show_percent(axes: Axes) -> None:
    axes.yaxis.set_major_locator(_round_ticks())
    axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def _limit(lengths: Mapping[str, Sequence[int]]) -> int:
    """Return where to end an axis, so that a few very long items do not flatten the rest."""
    tops = [np.quantile(values, 0.99, method="higher") for values in lengths.values() if values]
    return int(max([1, *tops]))


def _name_splits(axes: Axes, names: Sequence[str]) -> None:
    labels = [shorten(printable(name), 12) for name in names]
    if len(labels) * max(map(len, labels)) > 21:
        axes.set_xticks(range(len(names)), labels, rotation=30, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), labels)
    axes.set(ylabel="characters", xlim=(-0.6, len(names) - 0.4), ylim=(0, None))
    axes.yaxis.set_major_locator(_round_ticks(integer=True))
    axes.xaxis.grid(False)


def _name_model(model: ModelRuns) -> str:
    return shorten(printable(model.name))


@as_svg(6.4, 3.6)
def bar_plot(axes: Axes, models: Sequence[ModelRuns]) -> None:
    axes.figure.set_size_inches(6.4, 0.7 + 0.26 * len(models))  # type: ignore[union-attr]
    f1 = [100 * model.f1 for model in models]
    spreads = [100 * (model.spread or 0) for model in models]
    bars = axes.barh(range(len(models)), f1, 0.7, xerr=spreads, color=colour(0))
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(range(len(models)), [_name_model(model) for model in models])
    axes.set(xlabel="F1", xlim=(0, 108), ylim=(len(models) - 0.4, -0.6))
    axes.yaxis.grid(False)


@as_svg(6.4, 3.6)
def speed_plot(axes: Axes, models: Sequence[ModelRuns]) -> None:
    points = [(m, (speed, 100 * m.f1)) for m in models if (speed := m.get_mean("speed"))]
    speeds, f1 = zip(*(point for _, point in points), strict=True)
    axes.scatter(speeds, f1, color=colour(0), s=24)
    axes.set(xscale="log", xlabel="characters a second", ylabel="F1")
    axes.margins(x=0.2, y=0.12)
    low, high = axes.get_xlim()
    # Powers of ten alone may leave one tick, or none.
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    dots = axes.transData.transform([point for _, point in points])
    labels: list[Annotation] = []
    for model, point in points:
        label = axes.annotate(_name_model(model), point, (0, 0), textcoords="offset points", size=8)
        label.set(verticalalignment="center", in_layout=False)
        taken = [other.get_window_extent() for other in labels]
        for x, y, alignment in [*_PLACES, _PLACES[0]]:
            label.set(position=(x, y), horizontalalignment=alignment)
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and not box.padded(2).count_contains(dots):
                break
        labels.append(label)
