"""The tensor explorer's controls: an expression to edit, and some to start from."""

from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets
import numpy as np

from rnn_teach.inspection.experiments.elements import Named, follow, named
from rnn_widgets import kit
from rnn_widgets.tensors import picture

USUAL_AXES = {1: ["features"], 2: ["batch", "features"], 3: ["time", "batch", "features"]}


def tensor_explorer(
    x: Any = None,
    expression: str | None = None,
    *,
    axes: Sequence[str] | None = None,
    **others: Any,
) -> kit.Explorer:
    """Follow one element of a tensor through slicing, reshaping, summing or broadcasting.

    `axes` names the axes of `x`; three are time, batch and features unless you say otherwise.
    `expression` is NumPy, such as "x.reshape(8, 3)" or "x + bias". It may also use any array given
    by keyword, alone or as `(array, axis_names)`. `.numbers` is the `Followed` on screen.
    """
    x = np.arange(24).reshape(4, 2, 3) if x is None else x
    if axes is None:
        axes = USUAL_AXES.get(np.ndim(x), [f"axis {i}" for i in range(np.ndim(x))])
    tensors = {"x": named("x", x, axes)}
    for name, other in others.items():
        has_names = isinstance(other, tuple) and len(other) == 2 and np.ndim(other[0]) > 0
        tensors[name] = (
            named(name, *other) if has_names and _are_names(other[1]) else named(name, other)
        )
    shape = tensors["x"].values.shape
    if not others and len(shape) > 1:
        tensors["bias"] = Named(100 * np.arange(1, shape[-1] + 1), tuple(axes[-1:]))
        tensors["mask"] = Named(np.tri(shape[0], shape[1])[::-1], tuple(axes[:2]))

    examples = _examples(tensors)
    text = ipywidgets.Text(
        expression or examples.get("merge axes", "x"),
        description="expression",
        continuous_update=False,
    )
    menu = ipywidgets.Dropdown(options=["…", *examples], description="try")

    def choose(_: object) -> None:
        if menu.value in examples:
            text.value = examples[menu.value]

    def draw(_: Mapping[str, int]) -> kit.Scene:
        menu.value = next((k for k, example in examples.items() if example == text.value), "…")
        return picture.draw(text.value.strip(), follow(text.value, tensors))

    menu.observe(choose, "value")
    return kit.Explorer("tensor explorer", draw, [[menu, text]])


def _are_names(names: Any) -> bool:
    return np.asarray(names).dtype.kind == "U"


def _examples(tensors: dict[str, Named]) -> dict[str, str]:
    """Those of the usual operations that these tensors allow."""
    shape = tensors["x"].values.shape
    swapped = ", ".join(map(str, (*shape[1::-1], *shape[2:])))
    examples = {
        "index": "x[-1]",
        "slice": "x[1:3]",
        "index another axis": "x[:, 0]",
        "reverse": "x[::-1]",
        "merge axes": f"x.reshape(-1, {shape[-1]})" if len(shape) > 2 else "x.reshape(-1)",
        "swap axes": "x.swapaxes(0, 1)",
        "reshape is not a swap": f"x.reshape({swapped})" if len(shape) > 1 else "",
        "sum over an axis": "x.sum(axis=0)",
        **{f"broadcast {name}": f"x + {name}" for name in list(tensors)[1:] if name != "mask"},
        "broadcast mask": "x * mask" + "[:, :, None]" * (len(shape) > 2),
    }

    def works(expression: str) -> bool:
        try:
            follow(expression, tensors)
        except (ValueError, IndexError, SyntaxError):
            return False
        return True

    return {name: expression for name, expression in examples.items() if works(expression)}
