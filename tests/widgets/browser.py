"""Real JupyterLab in headless Chromium, and the handles that tests use on a widget in it."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="install rnn-teach[test]")
expect = playwright.expect

PATIENCE = 120_000  # milliseconds: only a failing test waits this long
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}
KERNEL_CAUGHT_UP = """async () => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    await kernel.requestExecute({code: "", silent: true}).done;
    await new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)));
}"""
NUMBER = r"[−-]?(?:\d+\.?\d*(?:e[−+-]?\d+)?|∞)|NaN"


def last_number(text):
    """The last number in a piece of text from the screen."""
    return float(re.findall(NUMBER, text)[-1].replace("−", "-").replace("∞", "inf"))


def near(value):
    """Equal to the three digits that the screen shows."""
    return pytest.approx(value, rel=0.006, abs=0)


class Shown:
    """One widget on a page. Marks and panels are found by their `name`."""

    def __init__(self, root):
        self.root, self.page = root, root.page
        self.painter = root.locator(".rnn-painter")
        self.picture = root.locator(".rnn-picture > svg")
        self.error = root.locator(".rnn-error")
        self.caption = root.locator(".rnn-caption")
        expect(self.picture).to_be_visible()

    def mark(self, name):
        """A mark's items: SVG elements, each with its index as data-item."""
        return self.root.locator(f"[data-name={json.dumps(name, ensure_ascii=False)}] > *")

    def texts(self, name):
        return self.mark(name).all_text_contents()

    def number(self, name):
        (text,) = self.texts(name)
        return last_number(text)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def control(self, label):
        """A cursor's or an ipywidget's input, by its label."""
        return self.root.get_by_label(label, exact=True)

    def position(self, cursor):
        return int(self._cursor(cursor).input_value())

    def move(self, **positions):
        """Move cursors, by name, through their own controls."""
        for name, position in positions.items():
            control = self._cursor(name)
            is_menu = control.evaluate("e => e.tagName") == "SELECT"
            (control.select_option if is_menu else control.fill)(str(position))

    def _cursor(self, name):
        return self.root.locator(f"[data-cursor='{name}'] :is(input, select)")

    @contextmanager
    def redrawn(self):
        """Wait, on leaving the block, until Python has sent a new scene and it is painted."""
        before = self.painter.get_attribute("data-drawings")
        yield
        expect(self.painter).not_to_have_attribute("data-drawings", before)
        # One gesture may send two values, as when a slider snaps to its step.
        for _ in range(10):
            if before == (now := self.painter.get_attribute("data-drawings")):
                break
            before = now
            self.page.wait_for_timeout(100)
            self.page.evaluate(KERNEL_CAUGHT_UP)

    def set(self, label, value):
        """Give an ipywidget a new value as a user would, and wait for the redraw."""
        control = self.control(label).first
        kind = control.evaluate("e => e.role || e.type")
        with self.redrawn():
            if kind == "slider":
                self._slide(control, str(value))
            elif kind == "select-one":
                control.select_option(label=str(value))
            elif kind == "checkbox":
                control.set_checked(value)
            else:
                control.fill(str(value))
                control.blur()

    def _slide(self, handle, value):
        slider = handle.locator("xpath=ancestor::*[contains(@class, 'widget-slider')]")
        readout = slider.locator(".widget-readout")
        if readout.get_attribute("contenteditable") == "true":
            readout.fill(value)
            readout.press("Enter")
            return
        # A SelectionSlider cannot be typed into.
        handle.press("Home")
        for _ in range(1000):
            if readout.text_content() == value:
                return
            handle.press("ArrowRight")
        raise AssertionError(f"The slider has no option {value}")

    def point(self, panel, across, down):
        """Put the pointer in a panel, at shares of its width and height from the top left."""
        area = self.root.locator(f"[data-panel={json.dumps(panel, ensure_ascii=False)}]")
        area.evaluate("e => e.scrollIntoView({block: 'center'})")
        box = area.bounding_box()
        self.page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])

    def hover(self, panel, across, down):
        """The tooltip at a place in a panel."""
        self.point(panel, across, down)
        return self.tooltip()

    def tooltip(self):
        return self.root.locator(".rnn-tooltip").text_content()

    def click(self, panel, across, down):
        self.point(panel, across, down)
        self.page.mouse.down()
        self.page.mouse.up()

    def pixels(self, name):
        """A heat map as painted: rows from the top, of (red, green, blue, opacity)."""
        return self.root.locator(f"canvas[data-name='{name}']").evaluate(
            """c => Array.from({length: c.height}, (_, y) => Array.from({length: c.width},
                (_, x) => [...c.getContext("2d").getImageData(x, y, 1, 1).data]))"""
        )


class Lab:
    """A JupyterLab page with a scratch notebook. Its kernel is shared, so name what you use."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.script_errors = []
        page.on("pageerror", lambda error: self.script_errors.append(error.stack or ""))
        self.command("application:toggle-left-area")
        self.open("scratch.ipynb")

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands to its end."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self._patiently(script, [name, arguments])

    def _patiently(self, script, argument):
        """Playwright waits for a script for ever. A kernel that hangs must fail the test."""
        limit = f"new Promise((_, fail) => setTimeout(fail, {4 * PATIENCE}, 'No answer in time'))"
        return self.page.evaluate(f"x => Promise.race([({script})(x), {limit}])", argument)

    def open(self, name):
        """Bring a notebook in `self.folder` to the front, and wait for its kernel."""
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(
            """name => {
                const panel = jupyterapp.shell.currentWidget;
                const kernel = panel?.sessionContext?.session?.kernel;
                return panel?.context?.path === name && kernel?.connectionStatus === "connected";
            }""",
            arg=name,
        )
        self.execute("pass")

    @contextmanager
    def running(self, name):
        """Open a notebook in `self.folder` and run it all. Its kernel ends with the block."""
        self.open(name)
        try:
            self.command("notebook:run-all-cells")
            yield
        finally:
            self.page.evaluate(
                """async () => {
                    const panel = jupyterapp.shell.currentWidget;
                    await panel.sessionContext.shutdown();
                    panel.dispose();
                }"""
            )

    @property
    def notebook(self):
        """The one in front."""
        front = self.page.evaluate("jupyterapp.shell.currentWidget.id")
        return self.page.locator(f"[id='{front}']")

    def widgets(self):
        """Every widget in the front notebook, once it has run without an error."""
        outputs = [output for cell in self.cells() for output in cell.get("outputs", [])]
        errors = [line for output in outputs for line in output.get("traceback", [])]
        assert not errors, "\n".join(errors)
        kinds = [output.get("data", {}) for output in outputs]
        count = sum("rnn-stand-in" in kind.get("text/html", "") for kind in kinds)
        return [Shown(self.notebook.locator(".rnn-widget").nth(i)) for i in range(count)]

    def cells(self):
        """Those of the front notebook, as they would be saved."""
        return self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")

    def reload(self):
        """Save the front notebook, and load the page again."""
        name = self.page.evaluate("jupyterapp.shell.currentWidget.context.path")
        self.command("docmanager:save")
        self.page.reload()
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => {})")
        self.open(name)

    def write(self, code):
        """Put code in the scratch notebook's one cell."""
        self.open("scratch.ipynb")
        self.page.evaluate(
            "code => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)",
            textwrap.dedent(code),
        )

    def show(self, code):
        """Run code in the scratch notebook's one cell, and return the widget it ends with."""
        self.write(code)
        self.command("notebook:run-cell")
        return self.widgets()[-1]

    def execute(self, code):
        """Run code in the front notebook's kernel, outside any cell. Returns what it prints."""
        reply = self._patiently(
            """async code => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const future = kernel.requestExecute({code, store_history: false});
                let printed = "";
                future.onIOPub = ({content: c}) => (printed += c.name === "stdout" ? c.text : "");
                return {...(await future.done).content, printed};
            }""",
            textwrap.dedent(code),
        )
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", []))
        return reply["printed"]

    def value(self, expression):
        """An expression's value in the kernel, with arrays as lists."""
        dump = f"__import__('json').dumps({expression}, default=lambda array: array.tolist())"
        return json.loads(self.execute(f"print({dump})"))

    def until(self, condition):
        """Wait for an expression to become true in the kernel."""
        deadline = time.monotonic() + PATIENCE / 1000
        while not self.value(f"bool({condition})"):
            assert time.monotonic() < deadline, condition
            self.page.wait_for_timeout(50)

    def theme(self, name):
        """Switch to "Light" or "Dark"."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def screenshots(self, shown, stem):
        """Write STEM-dark.png and STEM-light.png."""
        for name in ("Dark", "Light"):
            self.theme(name)
            shown.root.screenshot(path=f"{stem}-{name.lower()}.png")


@contextmanager
def server(home):
    """JupyterLab on loopback, with an empty notebook and no user's settings. Yields its address."""
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "source": "", "outputs": []}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [{**cell, "execution_count": None}]
    notebook = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
    (home / "notebooks").mkdir(parents=True)
    (home / "notebooks" / "scratch.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    token, runtime, settings = secrets.token_hex(), home / "runtime", home / "settings"
    for plugin, values in SETTINGS.items():
        path = settings / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTERLAB_SETTINGS_DIR": str(settings),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        # A kernel can then import a test's own module.
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path[1:]]),
        "IPYTHONDIR": str(home / "ipython"),
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    options += ["--LabApp.extension_manager=readonly", f"--notebook-dir={home / 'notebooks'}"]
    log = home / "server.log"
    with log.open("wb") as output:
        command = [sys.executable, "-m", "jupyterlab", *options]
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not (found := re.search(rb"http://127\.0\.0\.1:[1-9]\d*/lab", log.read_bytes())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.1)
        yield f"{found[0].decode()}?token={token}"
    finally:
        process.terminate()
        process.wait()


@contextmanager
def running_lab(home):
    """A server and a browser that keep their files in the empty folder `home`."""
    home = Path(home)
    expect.set_options(timeout=PATIENCE)
    with server(home) as address, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        context = browser.new_context(viewport={"width": 1000, "height": 1300})
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(address)
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        yield Lab(page, home / "notebooks")
        browser.close()
