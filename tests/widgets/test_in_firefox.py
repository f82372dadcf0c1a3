"""A smoke test in a second browser: painting, the pointer, the keyboard and a redraw."""

import shutil

import pytest
from browser import PATIENCE, last_number, near, server
from waves import wave

webdriver = pytest.importorskip("selenium.webdriver", reason="install rnn-teach[test]")
waiting = pytest.importorskip("selenium.webdriver.support.wait")

FIREFOX, DRIVER = (
    shutil.which("firefox-esr") or shutil.which("firefox"),
    shutil.which("geckodriver"),
)
RUN_CELL = """
    const [code, done] = arguments;
    jupyterapp.restored.then(async () => {
        const panel = await jupyterapp.commands.execute("docmanager:open", {path: "scratch.ipynb"});
        await Promise.all([panel.context.ready, panel.sessionContext.ready]);
        panel.model.cells.get(0).sharedModel.setSource(code);
        await jupyterapp.commands.execute("notebook:run-cell");
    }).then(done);
"""


@pytest.fixture
def firefox(tmp_path):
    if not (FIREFOX and DRIVER):
        pytest.skip("this test needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    for argument in ("-headless", "--width=900", "--height=1100"):
        options.add_argument(argument)
    # Given the driver's path, Selenium downloads nothing.
    service = webdriver.FirefoxService(DRIVER)
    with server(tmp_path) as address, webdriver.Firefox(options, service) as browser:
        browser.set_script_timeout(PATIENCE / 1000)
        browser.get(address)
        yield browser


def test_a_widget_works_in_firefox(firefox):
    def until(condition):
        waiting.WebDriverWait(firefox, PATIENCE / 1000, 0.1).until(lambda _: condition())

    def find(selector):
        return firefox.find_element("css selector", selector)

    def now():
        return last_number(find("[data-name=now]").get_attribute("textContent"))

    until(lambda: firefox.execute_script("return Boolean(window.jupyterapp)"))
    firefox.execute_async_script(RUN_CELL, "from waves import waves; waves()")
    until(lambda: not firefox.find_elements("css selector", "#jupyterlab-splash"))
    until(lambda: find(".rnn-picture > svg").is_displayed())
    assert not find(".rnn-stand-in").is_displayed()

    keys = webdriver.Keys
    gestures = webdriver.ActionChains(firefox).click(find("[data-name=box] > [data-item='2']"))
    gestures.send_keys(keys.ARROW_RIGHT, "x", "r").perform()
    assert now() == near(wave(3)[1, 2])
    find(".noUi-handle").send_keys(keys.ARROW_RIGHT)
    until(lambda: now() == near(wave(4)[1, 2]))
    pixel = "return arguments[0].getContext('2d').getImageData(1, 2, 1, 1).data[3]"
    opacity = firefox.execute_script(pixel, find("canvas[data-name=wave]")) / 255
    assert opacity == pytest.approx(abs(wave(4)[1, 2]), abs=0.01)
