"""The plots of `cn-lattice compare`."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.ticker import LogLocator, NullFormatter

from ..evaluation.comparison import ModelRuns
from ..textio.lines import printable
from .plots import as_svg, colour
from .tables import shorten

# Where a point's name may go: its offset, and how it is aligned there.
_PLACES = [(6, 0, "left"), (-6, 0, "right"), (0, 9, "center"), (0, -10, "center")]
_PLACES += [(x, y, "left" if x > 0 else "right") for y in (10, -11, 20, -21) for x in (5, -5)]


def _name(model: ModelRuns) -> str:
    return shorten(printable(model.name))


@as_svg(6.4, 3.6)
def bar_plot(axes: Axes, models: Sequence[ModelRuns]) -> None:
    axes.figure.set_size_inches(6.4, 0.7 + 0.26 * len(models))  # type: ignore[union-attr]
    f1 = [100 * model.f1 for model in models]
    spreads = [100 * (model.spread or 0) for model in models]
    bars = axes.barh(range(len(models)), f1, 0.7, xerr=spreads, color=colour(0))
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(range(len(models)), [_name(model) for model in models])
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
        label = axes.annotate(_name(model), point, (0, 0), textcoords="offset points", size=8)
        label.set(verticalalignment="center", in_layout=False)
        taken = [other.get_window_extent() for other in labels]
        for x, y, alignment in [*_PLACES, _PLACES[0]]:
            label.set(position=(x, y), horizontalalignment=alignment)
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and not box.padded(2).count_contains(dots):
                break
        labels.append(label)
