import base64
import gc
import io
import weakref

import ipywidgets
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from PIL import Image, ImageSequence
from rnn_widgets import kit
from rnn_widgets.kit import packing, private_names, style
from waves import wave, waves


def single(*marks, cursors=(), **axes):
    scene = kit.Scene(100, [kit.Panel(0, 0, 720, 100, marks, **axes)], "", cursors)
    return kit.Explorer("test", lambda positions: scene)


def picture(widget):
    return imread(io.BytesIO(base64.b64decode(widget._repr_mimebundle_()["image/png"])))


def test_plain_text_is_fixed():
    assert waves()._repr_mimebundle_()["text/plain"] == "<waves>"


@pytest.mark.parametrize(
    ("y", "first_row_on_top"),
    [
        (None, True),
        (kit.index_axis(2, down=True), True),
        (kit.index_axis(2), False),
        (kit.Axis(0, 1), False),
    ],
)
def test_static_picture_puts_cells_where_the_axes_say(y, first_row_on_top):
    image = picture(single(kit.Heat([[1, 0], [0, -1]], style.signed_scale()), y=y))
    first, second = image[[40, -20] if first_row_on_top else [-20, 40], :, :3] * 255
    assert first[200] == pytest.approx((0xE2, 0x62, 0x2B), abs=1)
    assert second[600] == pytest.approx((0x2F, 0x86, 0xD6), abs=1)
    assert first[600] == pytest.approx((255, 255, 255), abs=1)


def test_figure_follows_the_cursors_and_keeps_text_as_text():
    widget = waves()
    widget.controls["note"].value = r"$\oops{$"
    widget.move(time=60, unit=2)
    figure = widget.figure()
    figure.savefig(io.BytesIO(), format="svg")
    texts = {text.get_text() for text in figure.axes[0].texts}
    assert {f"now {wave(3)[60, 2]:.3f}".replace("-", "−"), r"$\oops{$", "step", "55"} <= texts
    assert "45" not in texts


def test_a_long_monospaced_line_ends_where_the_browser_ends_it():
    image = picture(single(kit.Text(0, 50, "█" * 90, size=12, mono=True, anchor="start")))
    last_inked = np.flatnonzero(image[..., 0].min(axis=0) < 0.5).max()
    assert last_inked * 720 / image.shape[1] == pytest.approx(90 * 12 * 0.6, abs=3)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300))
def test_numbers_keep_three_digits(value):
    assert float(style.number(value).replace("−", "-")) == pytest.approx(value, rel=0.0051, abs=0)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 100), st.data())
def test_a_page_always_holds_its_cursor(count, page, data):
    position = data.draw(st.integers(0, count - 1))
    low, high = kit.index_axis(count, cursor="c", page=page).limits({"c": position})
    assert low < position < high <= low + page


def test_an_array_must_match_its_cursor():
    with pytest.raises(ValueError, match=r"shaped \(3,\) follows the cursor 'time'"):
        single(kit.Text(0, 0, kit.By([1, 2, 3], "time")), cursors=[kit.Cursor("time", 4)])


def test_an_array_is_sent_once_however_often_it_is_used():
    values = np.zeros((500, 100), np.float32)
    marks = kit.Heat(values, style.signed_scale()), kit.Text(0, 0, kit.By(values, "time"))
    sent = single(*marks, cursors=[kit.Cursor("time", 500)]).painter.scene["arrays"]
    assert values.nbytes < len(sent) < 1.1 * values.nbytes


def test_too_large_a_picture_says_how_to_slice():
    values = np.broadcast_to(np.float32(0), (packing.MAX_BYTES, 2))
    with pytest.raises(ValueError, match=r"inputs\[:500\]"):
        single(kit.Heat(values, style.signed_scale()))


def test_closing_lets_go_of_every_part():
    registry = ipywidgets.widgets.widget._instances
    before = set(registry)
    widget = waves()
    scene = weakref.ref(widget.scene)
    widget.close()
    gc.collect()
    assert scene() is None
    assert set(registry) <= before
    with pytest.raises(ValueError, match="was closed"):
        widget.figure()


def test_the_private_names_of_ipywidgets_are_still_there():
    button, clicks = ipywidgets.Button(), []
    button.on_click(clicks.append)
    try:
        private_names.forget_click_handlers(button)
    except AttributeError as error:
        pytest.fail(f"ipywidgets has changed. Mend kit/private_names.py: {error}")
    button.click()
    assert not clicks, "ipywidgets keeps its handlers elsewhere. Mend kit/private_names.py."


def test_a_panel_alone_has_its_own_labels_and_larger_text():
    figure = waves().figure("sizes", size=(8, 8))
    sizes = {text.get_text(): text.get_size() for text in figure.axes[0].texts if text.get_text()}
    assert {"lag", "size"} <= sizes.keys() and not {"step", "unit", "hello"} & sizes.keys()
    assert sizes["lag"] > 12 and figure.get_figwidth() == pytest.approx(8)


def test_an_animation_has_a_frame_for_each_position(tmp_path):
    widget = waves()
    widget.save_animation(tmp_path / "units.gif", "unit", speed=2, panel="wave")
    widget.move(unit=4)
    content = io.BytesIO()
    widget.figure("wave").savefig(content)
    with Image.open(tmp_path / "units.gif") as animation:
        assert animation.info["duration"] == 500
        frames = [
            np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(animation)
        ]
    gaps = [np.abs(frame - Image.open(content).convert("RGB")).mean() for frame in frames]
    assert len(gaps) == 7 and np.argmin(gaps) == 4


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.mp4", {}, "GIF"),
        ("a.gif", {"cursor": "step"}, "Try .'time', 'unit'"),
        ("a.gif", {"positions": [100]}, "from 0 to 99"),
        ("a.gif", {"speed": 0}, "frames a second"),
        ("a.gif", {"panel": "heat"}, "Choose from .'wave', 'sizes'"),
        ("a.gif", {"size": "large"}, "inches"),
    ],
)
def test_an_animation_that_cannot_be_made_says_why_and_leaves_no_file(
    tmp_path, name, options, message
):
    with pytest.raises(ValueError, match=message):
        waves().save_animation(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
