import numpy as np
import psutil
import pytest
from browser import Shown, expect, last_number, near
from rnn_widgets.kit import style
from waves import STEPS, UNITS, wave, waves

MARKUP = "</script><img src=x> $a & b"


@pytest.fixture
def shown(lab):
    return lab.show("from waves import waves; widget = waves(); widget")


def test_cursors_hover_and_picking_work_while_the_kernel_is_frozen(lab, shown):
    kernel = psutil.Process(lab.value("__import__('os').getpid()"))
    kernel.suspend()
    try:
        shown.move(time=61, unit=2)
        assert shown.number("now") == near(wave(3)[61, 2])
        tooltip = shown.hover("wave", 20.5 / 50, 4.5 / UNITS)  # the second page of fifty steps
        assert tooltip.startswith("step 70\nunit 4\n")
        assert last_number(tooltip) == near(wave(3)[70, 4])
        shown.click("wave", 3.5 / 50, 5.5 / UNITS)
        assert shown.number("now") == near(wave(3)[53, 5])
        shown.mark("box").nth(1).click()
        assert (shown.position("unit"), shown.tooltip()) == (1, "b")
    finally:
        kernel.resume()
    lab.until("widget.positions == {'time': 53, 'unit': 1}")


def test_heat_map_has_the_colours_of_its_values(shown):
    shown.move(time=99)
    opacity = np.array(shown.pixels("wave"))[..., 3] / 255
    np.testing.assert_allclose(opacity, np.abs(wave(3)[50:].T), atol=0.01)


def test_keyboard_and_play(shown):
    shown.picture.focus()
    for key in ["ArrowRight", "Shift+ArrowRight", "ArrowDown", "ArrowDown", "ArrowUp"]:
        shown.page.keyboard.press(key)
    assert shown.number("now") == near(wave(3)[11, 1])
    for key in ["End", "Shift+ArrowLeft", "Space"]:
        shown.page.keyboard.press(key)
    expect(shown.control("time")).to_have_value(str(STEPS - 1))
    expect(shown.control("Play")).to_be_visible()


def test_keys_pressed_in_a_widget_leave_the_notebook_alone_but_save_and_run_it(lab, shown):
    press = lab.page.keyboard.press
    before = [(cell["cell_type"], cell["source"]) for cell in lab.cells()]
    for part in (shown.picture, shown.caption, shown.button("Step back"), shown.control("speed")):
        part.click()
        for key in ("r", "d", "d", "x", "m", "b", "ArrowDown"):
            press(key)
        assert [(cell["cell_type"], cell["source"]) for cell in lab.cells()] == before
    assert shown.control("speed").evaluate("e => getComputedStyle(e).outlineWidth") == "3px"

    with lab.page.expect_response(
        lambda reply: reply.request.method == "PUT" and "scratch" in reply.url
    ):
        press("Control+s")
    press("Escape")
    expect(lab.notebook.locator(".jp-Cell")).to_be_focused()
    lab.execute("old = widget")
    shown.picture.press("Shift+Enter")
    lab.until("widget is not old")
    lab.command("notebook:delete-cell")  # Shift+Enter added it.


@pytest.mark.parametrize("ending", ["restartKernel", "shutdown"])
def test_with_its_kernel_gone_it_shows_the_last_picture_and_says_what_to_do(lab, shown, ending):
    def saved_picture():
        return lab.cells()[0]["outputs"][-1]["data"]["image/png"]

    picture, note = (
        lab.notebook.locator(part) for part in (".jp-RenderedImage img", ".rnn-stand-in")
    )
    expect(picture).to_be_hidden()
    expect(note).to_be_hidden()
    first = saved_picture()
    shown.set("speed", 9)
    shown.move(time=60)
    last = lab.value("[widget.move(time=60), widget._repr_mimebundle_()['image/png']][1]")
    assert last != first
    lab.page.wait_for_function(
        "png => JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON()).includes(png)",
        arg=last,
    )

    lab.page.evaluate(f"jupyterapp.shell.currentWidget.sessionContext.{ending}()")
    expect(shown.root).to_contain_text("The kernel has stopped or restarted")
    assert shown.root.locator(".rnn-row").evaluate("row => row.inert")
    shown.move(time=5)
    assert shown.number("now") == near(wave(9)[5, 0])

    lab.reload()
    expect(lab.notebook).to_contain_text("model not found")
    expect(lab.notebook.get_by_text("model not found")).to_be_hidden()
    expect(lab.notebook.locator(".rnn-stand-in")).to_be_visible()
    assert lab.notebook.locator(".jp-RenderedImage img:visible").get_attribute("src").endswith(last)


def test_python_moves_cursors_and_gets_clicks_in_data_coordinates(lab, shown):
    lab.execute("widget.move(time=7)")
    expect(shown.control("time")).to_have_value("7")
    with shown.redrawn():
        shown.click("sizes", 2.5 / 7, 0.25)
    assert lab.value("widget.numbers['clicks']") == [pytest.approx([2, 1], rel=0.05)]


def test_sizes_beyond_a_log_axis_are_marked(shown):
    def items(name):
        return [int(item.get_attribute("data-item")) for item in shown.mark(name).all()]

    assert [items("below"), items("above"), items("overflow")] == [[0, 1], [4], [5, 6]]
    tooltips = [shown.hover("sizes", (lag + 0.5) / 7, 0.5) for lag in (0, 1, 5)]
    assert [tooltip.split(" = ")[1] for tooltip in tooltips] == ["0", "1.00e−30", "∞"]


def test_an_error_is_shown_as_text_and_the_widget_goes_on(shown):
    shown.control("note").fill("break")
    expect(shown.error).to_contain_text("ValueError: <b>broken</b>")
    shown.move(time=5)
    assert shown.number("now") == near(wave(3)[5, 0])
    shown.set("note", MARKUP)
    expect(shown.error).to_be_hidden()
    assert shown.texts("note") == [MARKUP]
    assert shown.root.locator("img").count() == 0


def test_an_error_names_the_notebooks_own_line(lab):
    shown = lab.show("""
        import ipywidgets
        from rnn_widgets import kit

        def draw(positions):
            height = 100 / size.value
            return kit.Scene(height, [], "")

        size = ipywidgets.IntText(2, description="size")
        kit.Explorer("own code", draw, [[size]])
    """)
    shown.control("size").fill("0")
    shown.control("size").blur()
    expect(shown.error).to_contain_text("In your draw: height = 100 / size.value")


def test_a_fast_drag_skips_values_instead_of_queueing_them(lab):
    shown = lab.show("from waves import waves; widget = waves(delay=0.3); widget")
    shown.control("speed").evaluate(
        """async handle => {
            for (let i = 0; i < 60; i++) {
                handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
                await new Promise(resolve => setTimeout(resolve));
            }
        }"""
    )
    expect(shown.mark("speed")).to_have_text("63")
    assert len(lab.value("widget.numbers['speeds']")) < 30


def test_running_the_cell_again_closes_the_old_widget(lab, shown):
    lab.execute("old = widget")
    lab.command("notebook:run-cell")
    assert lab.value("[old.comm is None, widget.comm is None]") == [True, False]


def test_text_follows_the_theme_and_all_fits_in_800_pixels(lab, shown):
    def brightness():
        return shown.mark("now").evaluate("e => getComputedStyle(e).fill.match(/[\\d.]+/)[0]")

    lab.theme("Dark")
    dark = float(brightness())
    lab.theme("Light")
    assert float(brightness()) < 0.3 < 0.7 < dark
    size = lab.page.viewport_size
    lab.page.set_viewport_size({**size, "width": 800})
    try:
        lab.page.wait_for_function(
            "e => e.getBoundingClientRect().right < 800", arg=shown.root.element_handle()
        )
        assert shown.root.evaluate("e => e.scrollWidth <= e.clientWidth")
    finally:
        lab.page.set_viewport_size(size)


def test_standalone_page_works_offline(lab, tmp_path):
    widget = waves()
    widget.controls["note"].value = MARKUP
    widget.move(unit=3)
    widget.save_html(tmp_path / "waves.html")
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "waves.html").as_uri())
        shown = Shown(page.locator("main"))
        shown.move(time=42)
        assert shown.number("now") == near(wave(3)[42, 3])
        assert last_number(shown.hover("wave", 0.01, 1.5 / UNITS)) == near(wave(3)[0, 1])
        assert shown.texts("note") == [MARKUP]
        assert len(requests) == 1


def test_browser_and_python_write_numbers_alike(lab):
    values = [0, -0.0, 3, -0.5, 0.00123456, 9.9e-4, 12.345, 999.7, 1234.5, 1e6, -1e-300, 1e300]
    shown = lab.show(f"""
        from rnn_widgets import kit
        panel = kit.Panel(0, 0, 99, 99, [kit.Text(0, 0, {values}, name="numbers")])
        kit.Explorer("numbers", lambda positions: kit.Scene(99, [panel], ""))
    """)
    assert shown.texts("numbers") == [style.number(value) for value in values]
