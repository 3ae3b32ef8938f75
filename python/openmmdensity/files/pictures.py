"""What the pictures of results share. Matplotlib is imported only when one is drawn."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

PICTURES = (".png", ".pdf", ".svg", ".jpg")

_DPI = 130
_FEWEST_BARS = 5  # Fewer keep the width of so many.
_PLAIN_POWERS = (-7, 9)  # Numbers between these powers of ten are written out.
_LABEL_GAP = 4  # In pixels, between neighbors along a line.


@contextlib.contextmanager
def drawing(path: str) -> Iterator["Figure"]:
    """Give an empty figure, and save it afterwards in the format of the name's extension."""
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    yield figure
    tidy_labels(figure)
    figure.savefig(path, dpi=_DPI)


def tidy_labels(figure: "Figure") -> None:
    """Write the numbers on every axis in full, with no offset, and leave out ticks until their labels stand clear."""
    from matplotlib.ticker import ScalarFormatter

    all_axes = [axis for axes in figure.get_axes() for axis in (axes.xaxis, axes.yaxis)]
    for axis in all_axes:
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits(_PLAIN_POWERS)
    figure.draw_without_rendering()
    for axis in all_axes:
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
        labels = {tick.get_loc(): tick.label1 for tick in ticks if tick.label1.get_visible() and tick.label1.get_text()}
        gap = _LABEL_GAP if axis is axis.axes.xaxis else 0
        boxes, step = [label.get_window_extent().padded(gap / 2, -1) for label in labels.values()], 1
        while any(first.overlaps(second) for first, second in itertools.pairwise(boxes[::step])):
            step += 1
        if step > 1:
            axis.set_ticks(list(labels)[::step], [label.get_text() for label in labels.values()][::step])


def plain(text: str) -> str:
    """Return text from a user's file as a label that Matplotlib will not take for a formula."""
    return text.replace("$", r"\$")


def lay_out_residues(axis: "Axis", ids: NDArray[Any], chains: NDArray[Any]) -> Sequence[int]:
    """Label an axis, and return each residue's place on it: its number, if they run without a break."""
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    axis.set_label_text("residue")
    axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 2.5, 5, 10], min_n_ticks=1))
    start = int(ids[0]) if ids[0].isdigit() else 0
    if ids.tolist() == [str(number) for number in range(start, start + len(ids))]:
        return range(start, start + len(ids))
    names = np.char.add(np.char.add(chains, " "), ids) if len(set(chains)) > 1 else ids
    labels = dict(enumerate(map(plain, names.tolist())))
    axis.set_major_formatter(FuncFormatter(lambda place, _: labels.get(place, "")))
    return range(len(ids))


def draw_series(axes: "Axes", x: tuple[NDArray[Any], str], values: ArrayLike, label: str | None = None) -> Any:
    """Draw a value for each frame, at the places that `time_axis` gives, and return the curve's colour."""
    from matplotlib.ticker import MaxNLocator

    axes.set_xlabel(x[1])
    if x[0].dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10], min_n_ticks=1))
    return axes.plot(x[0], values, linewidth=1, marker="." if len(x[0]) < 60 else "", label=label)[0].get_color()


def draw_profile(axes: "Axes", x: Sequence[int], mean: NDArray[Any], spread: NDArray[Any] | None, label: str) -> None:
    """Draw a mean for each residue and, if there is a spread, a band around it."""
    axes.plot(x, mean, color="C0", linewidth=1, marker="." if len(x) < 60 else "", label="mean")
    if spread is not None:
        with np.errstate(invalid="ignore"):  # Infinite values leave gaps.
            axes.fill_between(
                x, mean - spread, mean + spread, color="C0", alpha=0.3, lw=0, label="± standard deviation"
            )
    axes.set(ylabel=label, xlim=(x[0] - 0.5, x[-1] + 0.5))


def draw_ranking(
    axes: "Axes", names: Iterable[str], means: NDArray[Any], errors: NDArray[Any], label: str, colors: Any = "C0"
) -> None:
    """Draw a named bar for each mean, from the top down, with its standard error if that is known."""
    axes.barh(range(len(means)), means, xerr=errors if np.isfinite(errors).any() else None, color=colors)
    axes.set_yticks(range(len(means)), list(map(plain, names)))
    axes.tick_params("y", labelsize="small")
    spare = max(0, _FEWEST_BARS - len(means))
    axes.set(
        xlabel=label + ", ± standard error" * bool(np.isfinite(errors).any()), ylim=(len(means) + spare - 0.4, -0.6)
    )


def time_axis(times: NDArray[np.float64], steps: NDArray[np.int64]) -> tuple[NDArray[Any], str]:
    """Return each frame's place on an axis, and its label: times if they are evenly spaced, otherwise steps."""
    return (steps, "frame") if np.isnan(find_interval(times)) else (times, "time (ps)")


def find_interval(times: NDArray[np.float64]) -> float:
    """Return the time between frames, or NaN unless they are evenly spaced."""
    intervals = np.diff(times)
    rounding = np.spacing(np.float32(times[-1])) if len(times) else 0  # Many files hold times in single precision.
    is_even = len(times) > 1 and intervals.min() > 0 and np.allclose(intervals, intervals[0], 0.01, 2 * rounding)
    return float(intervals.mean()) if is_even else np.nan
