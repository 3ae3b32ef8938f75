"""The rows as a Markdown table, and as a plot of time against size."""

from pathlib import Path

from harness import Row

HEADER = "| job | ours | fastest peer | ratio | floor / ours | |\n|---|--:|---|--:|--:|---|"


def _format_time(seconds: float | None, step: float | None = None) -> str:
    if seconds is None:
        return ""
    if step:
        return f"{seconds / step:+.1%}"
    if seconds < 2e-3:
        return f"{seconds * 1e6:,.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def format_row(row: Row) -> str:
    """One line of the table. Slower peers go into the last column."""
    ranked = sorted(row.peers, key=row.peers.__getitem__)
    peers = [f"{name} {_format_time(row.peers[name], row.step)}" for name in ranked]
    notes = [row.note, f"a step is {_format_time(row.step)}" if row.step else "", *peers[1:]]
    cells = [
        row.name,
        _format_time(row.ours, row.step),
        peers[0] if peers else "",
        f"{float(f'{row.peers[ranked[0]] / row.ours:.2g}'):,g}" if peers else "",
        f"{row.floor / row.ours:.0%}" if row.floor else "",
        "; ".join(filter(None, notes)),
    ]
    return f"| {' | '.join(cells)} |"


def format_verdict(row: Row, target: float) -> str:
    """Whether a row meets its target."""
    verdict = "met" if row.ours <= target else "MISSED"
    return f"{verdict}: {row.name}: {_format_time(row.ours, row.step)} against {_format_time(target, row.step)}"


def plot_growth(rows: list[Row], title: str, path: Path) -> None:
    """Draws the rows that are points of a curve."""
    from matplotlib.figure import Figure

    curves: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        if row.curve:
            curves.setdefault(row.curve[0], []).append((row.curve[1], row.ours * 1e3))
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.loglog(*zip(*points, strict=True), "o-", label=name)
    axes.set(xlabel="particles", ylabel="time (ms)", title=title)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
