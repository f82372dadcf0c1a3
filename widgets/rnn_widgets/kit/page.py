"""A standalone page, which needs no kernel or network."""

import base64
import html
import json
from collections.abc import Mapping, Sequence
from string import Template
from typing import Any, NamedTuple

from rnn_widgets.kit.assets import SCRIPT, STYLE, static
from rnn_widgets.kit.packing import pack
from rnn_widgets.kit.scene import Scene


class View(NamedTuple):
    """One of the pictures that the page's menu offers."""

    name: str
    scene: Scene
    settings: str


def page(
    title: str, menu: str, views: Sequence[View], first: int, positions: Mapping[str, int]
) -> str:
    state = {"views": list(map(_packed, views)), "first": first, "moved": positions}
    return Template(static("page.html")).substitute(
        title=html.escape(title),
        menu=html.escape(menu),
        style=STYLE,
        script=SCRIPT,
        # With no "<" in it, no text of the user's can end the script element.
        state=json.dumps(state).replace("<", "\\u003c"),
    )


def _packed(view: View) -> dict[str, Any]:
    scene = pack(view.scene)
    scene["arrays"] = base64.b64encode(scene["arrays"]).decode()
    return {**view._asdict(), "scene": scene}
