"""Figures as the frames of a GIF, which slides, web pages and chat all play."""

import io
from collections.abc import Iterable

from matplotlib.figure import Figure
from PIL import Image

MAX_FRAMES = 500


def gif(figures: Iterable[Figure], frames_a_second: float) -> bytes:
    first, *rest = map(_frame, figures)
    content = io.BytesIO()
    first.save(
        content, "GIF", save_all=True, append_images=rest, duration=1000 / frames_a_second, loop=0
    )
    return content.getvalue()


def _frame(figure: Figure) -> Image.Image:
    content = io.BytesIO()
    figure.savefig(content, format="png", pil_kwargs={"compress_level": 0})
    return Image.open(content).convert("RGB").quantize(dither=Image.Dither.NONE)
