"""The phase portrait's picture: the state space, and beside it the picked point's eigenvalues."""

import numpy as np

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.kit import Axis, By, Cursor, Line, Mark, Panel, Points, Text
from rnn_widgets.kit.style import ALARM, INK, MUTED, PAPER, POSITIVE
from rnn_widgets.phase import eigenvalues, timeline
from rnn_widgets.phase.eigenvalues import KINDS, LEAVING
from rnn_widgets.phase.landscape import LARGEST, TURNS, Landscape

LEFT, TOP, SIDE = 52, 24, 372  # of the state space
TAIL, MOST_BACKGROUND, ARROWS = 18, 600, 17


def draw(landscape: Landscape, run: timeline.Run) -> kit.Scene:
    points, is_solid = landscape.points, landscape.projection.is_solid
    cursors = [
        Cursor(
            "time",
            len(run.states),
            label="steps taken",
            start=len(run.states) - 1,
            play=8,
            keys="horizontal",
        )
    ]
    if is_solid:
        cursors.append(
            Cursor(
                "turn",
                TURNS,
                start=landscape.clearest_turn(),
                names=[f"{360 * i // TURNS}°" for i in range(TURNS)],
            )
        )
    if points:
        names = [f"{i}: {point.kind}" for i, point in enumerate(points)]
        cursors.append(
            Cursor(
                "point",
                len(points),
                label="fixed point",
                names=names,
                control="menu",
                keys="vertical",
            )
        )
    bottom = TOP + SIDE + (4 if is_solid else 36)
    below, height = timeline.panels(run, bottom + 44)
    panels = [
        *_state_space(landscape, run),
        _key(points, bottom + 4),
        *eigenvalues.panels(landscape),
        *below,
    ]
    caption = (
        "The orange dot is the network's state; blue dots are where it can rest. Send it a pulse."
    )
    numbers = {"fixed_points": points, "trajectories": landscape.trajectories, "run": run}
    return kit.Scene(height, panels, caption, cursors, numbers)


def _state_space(landscape: Landscape, run: timeline.Run) -> list[Panel]:
    projection, points = landscape.projection, landscape.points
    cameras, vectors = projection.cameras(), landscape.vectors
    turn = ("turn",) if projection.is_solid else ()

    def viewed(coordinates: np.ndarray, *cursors: str) -> tuple[By, By]:
        with np.errstate(all="ignore"):
            x, y = np.einsum("tpc,...c->pt...", cameras, coordinates).astype(np.float32)
        return By(x if turn else x[0], *turn, *cursors), By(y if turn else y[0], *turn, *cursors)

    def seen(states: np.ndarray, *cursors: str) -> tuple[By, By]:
        return viewed(projection.coordinates(states), *cursors)

    # The frame holds the given sequences and the points near them, and stays still under pulses.
    visited, fixed = projection.coordinates(landscape.visited), projection.coordinates(vectors)
    near = fixed[np.abs(fixed).max(axis=1) < 3 * np.abs(visited).max() + 1]
    everything = np.einsum("tpc,nc->tnp", cameras, np.concatenate([visited, near])).reshape(-1, 2)
    middle, reach = (
        (everything.max(0) + everything.min(0)) / 2,
        0.54 * np.ptp(everything, axis=0).max() or 1,
    )
    x, y = (
        Axis(m - reach, m + reach, "" if turn else name, shown=bool(name) and not turn)
        for m, name in zip(middle, projection.names, strict=False)
    )

    steps = min(len(landscape.trajectories), MOST_BACKGROUND)
    background = landscape.trajectories[:steps, : MOST_BACKGROUND // steps].swapaxes(0, 1)
    marks: list[Mark] = [Line(*seen(background), MUTED, width=0.8, opacity=0.25)]
    if turn:
        corner = [44, SIDE - 34]
        tips = np.einsum("tpc->ptc", cameras) * np.reshape([1, -1], (2, 1, 1))
        ends = [
            By(at + 26 * tip[..., None] * [0, 1], "turn")
            for at, tip in zip(corner, tips, strict=True)
        ]
        names = [
            By(at + length * tip, "turn")
            for at, tip, length in zip(corner, tips, (38, 32), strict=True)
        ]
        tripod = [
            Line(ends[0], ends[1], MUTED, width=1),
            Text(names[0], names[1], projection.names, size=10, opacity=0.75),
        ]
    else:
        tripod = []
        marks.append(_flow_arrows(landscape, middle, reach))
    if points:
        leaves = np.array([point.unstable_directions for point in points])
        paths = np.where((leaves > 0)[:, None, None, None], landscape.departures, np.nan)
        marks.append(
            Line(
                *seen(paths[leaves == 1].reshape(-1, *paths.shape[2:])),
                LEAVING,
                width=1.2,
                opacity=0.55,
            )
        )
        marks.append(Line(*seen(paths, "point"), LEAVING, width=3))
        hover = [f"point {i}: {point.kind}" for i, point in enumerate(points)]
        for kind in dict.fromkeys(point.kind for point in reversed(points)):
            # A click picks by index, so each kind's mark has a place for every point.
            places = np.where([[point.kind == kind] for point in points], vectors, np.nan)
            shape, color, _ = KINDS[kind]
            marks.append(
                Points(
                    *seen(places),
                    color=color,
                    shape=shape,
                    size=6.5 if shape == "dot" else 4,
                    opacity=np.where(leaves > 1, 0.45, 1),
                    hover=hover,
                    picks="point",
                    name=kind,
                )
            )
        marks.append(Points(*seen(vectors, "point"), color=INK, shape="ring", size=11))
    recent = np.clip(np.arange(len(run.states))[:, None] + np.arange(-TAIL, 1), 0, None)
    tail = projection.coordinates(run.states)[recent]
    marks.append(Line(*viewed(tail, "time"), POSITIVE, width=2))
    marks.append(Points(*viewed(tail, "time"), color=POSITIVE, size=2.2))
    marks.append(Points(*seen(run.states, "time"), color=PAPER, size=5.8))
    marks.append(Points(*seen(run.states, "time"), color=POSITIVE, size=4.5, name="state"))

    with np.errstate(all="ignore"):
        is_outside = (
            np.abs(np.einsum("tpc,nc->tnp", cameras, tail[:, -1]) - middle).max(axis=(0, 2)) > reach
        )
    is_broken = ~(np.abs(run.states) < LARGEST).all(axis=1)
    warning = np.where(
        is_broken,
        "The state has overflowed.",
        np.where(is_outside, "The state has left the usual region.", ""),
    )
    notes = [*tripod, Text(SIDE / 2, 12, By(warning, "time"), ALARM, name="warning")]
    unseen = (
        np.abs(np.einsum("tpc,nc->tnp", cameras, fixed) - middle).max(axis=2) > reach
    ).tolist()
    words = By(list(map(_out_of_view, unseen)) if turn else _out_of_view(unseen[0]), *turn)
    notes.append(Text(SIDE - 6, SIDE - 10, words, anchor="end", room=290, name="out of view"))
    size = landscape.system.size
    title = "State space" + (
        f" ({len(projection.names)} of {size} dimensions, {projection.variance:.0%} of variance)"
        if size > 2
        else ""
    )
    return [
        Panel(LEFT, TOP, SIDE, SIDE, marks, x=x, y=y, title=title, name="state space"),
        Panel(LEFT, TOP, SIDE, SIDE, notes),
    ]


def _out_of_view(is_unseen: list[bool]) -> str:
    numbers = [str(number) for number, is_out in enumerate(is_unseen) if is_out]
    if len(numbers) < 2:
        return f"Fixed point {numbers[0]} is out of view." if numbers else ""
    return f"{len(numbers)} fixed points are out of view."


def _flow_arrows(landscape: Landscape, middle: np.ndarray, reach: float) -> Line:
    """Which way one step moves a state in the plane. Faster is longer, up to the grid's spacing."""
    grid = np.linspace(-0.93, 0.93, ARROWS) * reach
    rows = grid if landscape.system.size > 1 else [0.0]
    places = middle + np.stack(np.meshgrid(grid, rows), axis=-1).reshape(-1, 2)
    with np.errstate(all="ignore"):
        moves = landscape.flow(places) - places
        speeds = np.linalg.norm(moves, axis=1, keepdims=True)
        ends = places + moves / speeds * 0.7 * (grid[1] - grid[0]) * (speeds / speeds.max()) ** 0.3
    x, y = np.stack([places, ends]).T
    return Line(x, y, MUTED, width=1, opacity=0.45, arrow=True, name="flow")


def _key(points: list[rt.FixedPoint], top: float) -> Panel:
    marks: list[Mark] = []
    x, kinds = 10.0, [point.kind for point in points]
    for kind in dict.fromkeys(kinds):
        shape, color, _ = KINDS[kind]
        label = f"{kinds.count(kind)} {kind}"
        marks += [
            Points(x, 9, color=color, shape=shape, size=4.5),
            Text(x + 10, 9, label, anchor="start", name=f"{kind} count"),
        ]
        x += 32 + 6.2 * len(label)
    lines = {"given sequences": MUTED} | (
        {"paths down from a saddle": LEAVING} if any(p.unstable_directions for p in points) else {}
    )
    for label, color in lines.items():
        marks += [Line([x - 4, x + 12], [9, 9], color), Text(x + 17, 9, label, anchor="start")]
        x += 36 + 6.2 * len(label)
    return Panel(LEFT, top, kit.WIDTH - LEFT, 18, marks)
