"""What the pictures of results share. Matplotlib is imported only when one is drawn."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

PICTURES = (".png", ".pdf", ".svg", ".jpg")

_DPI = 130


@contextlib.contextmanager
def drawing(path: str) -> Iterator["Figure"]:
    """Give an empty figure, and save it afterwards in the format of the name's extension."""
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    yield figure
    figure.savefig(path, dpi=_DPI)


def plain(text: str) -> str:
    """Return text from a user's file as a label that Matplotlib will not take for a formula."""
    return text.replace("$", r"\$")


def lay_out_residues(axis: "Axis", ids: NDArray[Any], chains: NDArray[Any]) -> Sequence[int]:
    """Label an axis, and return each residue's place on it: its number, if they run without a break."""
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    axis.set_label_text("residue")
    axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 2.5, 5, 10]))
    start = int(ids[0]) if ids[0].isdigit() else 0
    if ids.tolist() == [str(number) for number in range(start, start + len(ids))]:
        return range(start, start + len(ids))
    names = np.char.add(np.char.add(chains, " "), ids) if len(set(chains)) > 1 else ids
    labels = dict(enumerate(map(plain, names.tolist())))
    axis.set_major_formatter(FuncFormatter(lambda place, _: labels.get(place, "")))
    return range(len(ids))


def draw_series(axes: "Axes", x: tuple[NDArray[Any], str], values: ArrayLike, label: str | None = None) -> Any:
    """Draw a value for each frame, at the places that `time_axis` gives, and return the curve's colour."""
    axes.set_xlabel(x[1])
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


def time_axis(times: NDArray[np.float64], steps: NDArray[np.int64]) -> tuple[NDArray[Any], str]:
    """Return each frame's place on an axis, and its label: times if they are evenly spaced, otherwise steps."""
    intervals = np.diff(times)
    is_even = len(times) > 1 and intervals[0] > 0 and np.allclose(intervals, intervals[0], rtol=0.01, atol=0)
    return (times, "time (ps)") if is_even else (steps, "frame")
