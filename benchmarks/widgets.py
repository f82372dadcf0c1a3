"""Time the widgets in real JupyterLab, beside a plain ipywidgets and matplotlib redraw.

    python benchmarks/widgets.py [lesson] [others] [large] [memory]

Times are taken in the page, from the input event to the end of the frame that shows its result.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "widgets"))
from browser import running_lab

SETUP = """
    import functools, gc, ipywidgets, numpy as np, psutil, rnn_teach as rt
    from matplotlib import pyplot
    from rnn_widgets import *

    source = rt.data.python_source()
    vocabulary = rt.Vocabulary(source)
    size, text = len(vocabulary), source[:64]

    def language_model(units):
        lstm = rt.LSTM(size, units, seed=0)
        return rt.Sequential(rt.OneHot(size), lstm, rt.Dense(units, size, seed=1))

    dates = rt.data.Dates()

    @functools.cache
    def translator(units):
        embedding = rt.Embedding(len(dates.vocabulary), 16, seed=0)
        network = rt.Sequential(embedding, rt.GRU(16, units, seed=1))
        attention = rt.Attention(units, units, seed=2)
        return rt.EncoderDecoder(network, network, attention, end=dates.end, seed=3)

    model = language_model(128)
    cells = {kind.__name__: kind(8, 32, seed=0) for kind in (rt.RNN, rt.GRU, rt.LSTM)}
    noise = np.random.default_rng(0).normal(size=(100, 1, 8)).astype(np.float32)
"""
GATES = "gate_explorer(model, text, vocabulary=vocabulary)"
FLOW = "gradient_flow(cells, noise)"
ATTENTION = "attention_map(translator(32), '4 May 1987', vocabulary=dates.vocabulary, max_steps=11)"
# Each other widget's call, one of its cursors, and a control that makes it recompute.
OTHERS = {
    "bptt_stepper(rt.LSTMCell(8, 3, seed=0), noise[:4])": ("operation", "choose('loss at')"),
    "pullback_debugger(rt.LSTMCell(8, 4, seed=0), noise[:6])": ("place", None),
    "playground()": ("time", "choose('cell')"),
    "text_microscope(model, text, vocabulary=vocabulary)": (
        "time",
        "type('x = ' + 'a'.repeat(45 + i))",
    ),
    "cliff_explorer()": ("step", "slide('learning rate', i % 2 ? 'Home' : 'End')"),
    "phase_portrait(flip_flop, task.held_out(16).inputs)": ("time", "press('input 0 −')"),
    "tensor_explorer()": ("element", "choose('try')"),
    ATTENTION: ("step", "type(1 + i + ' March 1987')"),
}
# The same seven heat maps, as a course notebook would usually draw them.
PLAIN = """
    import functools
    ids = vocabulary.encode(text)[:, None]

    @functools.lru_cache(maxsize=1)
    def traced(step):
        return rt.trace(model, ids, np.roll(ids, -1, axis=0), step=step)

    def redraw(step, loss):
        trace = traced(loss)
        rows = {**trace.values, "gradient": np.abs(trace.gradients["cell"])}
        figure, panels = pyplot.subplots(len(rows), sharex=True, figsize=(8, 6))
        for panel, (name, values) in zip(panels, rows.items()):
            figure.colorbar(panel.imshow(values[:, 0].T, aspect="auto"))
            panel.axvline(step)
            panel.set_ylabel(name)
        pyplot.show()

    ipywidgets.interactive(redraw, step=(0, 63), loss=(0, 62))
"""

# Does `act` `count` times. Each time, waits until the picture has changed and has been painted.
MEASURE = """async ([act, count]) => {
    const output = jupyterapp.shell.currentWidget.node;
    const frame = () => new Promise(done => requestAnimationFrame(done));
    const pause = time => new Promise(done => setTimeout(done, time));
    const painted = () => new Promise(done => {
        const channel = new MessageChannel();
        channel.port1.onmessage = done;
        channel.port2.postMessage(0);
    });
    const picture = () => {
        const painter = output.querySelector(".rnn-painter");
        const isOurs = output.querySelector(".rnn-stand-in");  // Its image only stands in.
        const image = !isOurs && output.querySelector(".jp-OutputArea-output img");
        const shown = painter ?? (image?.complete && image);
        return shown && [shown.id ||= crypto.randomUUID(), shown.dataset.drawings].join();
    };
    const control = name => [...output.querySelectorAll(".lm-Widget")]
        .findLast(part => part.firstChild?.textContent === name);
    const tools = {
        slide: (name, key) => control(name).querySelector(".noUi-handle")
            .dispatchEvent(new KeyboardEvent("keydown", {key})),
        scrub: (name, value) => {
            const input = output.querySelector(`[data-cursor=${name}] :is(input, select)`);
            Object.assign(input, {value}).dispatchEvent(new Event("input"));
        },
        point: (type, share) => {
            const box = output.querySelector("[data-panel=forget]").getBoundingClientRect();
            const at = {clientX: box.x + share * box.width, clientY: box.y + share * box.height};
            const buttons = Number(type === "pointerdown");
            const event = new PointerEvent(type, {...at, buttons});
            output.querySelector(".rnn-picture > svg").dispatchEvent(event);
        },
        type: value => {
            const box = output.querySelector(".rnn-row :is(textarea, [type=text])");
            Object.assign(box, {value}).dispatchEvent(new Event("input", {bubbles: true}));
            box.dispatchEvent(new Event("change", {bubbles: true}));
        },
        choose: name => {
            const menu = control(name).querySelector("select");
            menu.selectedIndex = (menu.selectedIndex + 1) % menu.length;
            menu.dispatchEvent(new Event("change", {bubbles: true}));
        },
        press: name => control(name).click(),
        run: () => void jupyterapp.commands.execute("notebook:run-cell"),
    };
    const action = new Function("i", ...Object.keys(tools), act);
    const needsKernel = !/scrub|point/.test(act);
    const times = [];
    for (let i = 0; i < count; i++) {
        // A widget's saved picture is made after its first paint, and keeps the kernel busy.
        const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        if (needsKernel) await kernel.requestExecute({code: "", silent: true}).done;
        await pause(60 + 17 * Math.random());  // so that events fall anywhere between two frames
        const [before, start] = [picture(), performance.now()];
        action(i, ...Object.values(tools));
        while (needsKernel && (!picture() || picture() === before)) {
            if (performance.now() - start > 30000) throw new Error(`Nothing came of ${act}`);
            await pause(1);
        }
        if (!needsKernel || !output.querySelector(".rnn-painter")) await frame();
        await painted();
        times.push(performance.now() - start);
    }
    return times;
}"""

# Presses a key once a frame, then returns how long the picture went on changing afterwards.
DRAG = """async ([handle, presses]) => {
    const output = jupyterapp.shell.currentWidget.node.querySelector(".jp-OutputArea");
    let lastChange = 0;
    const observer = new MutationObserver(() => (lastChange = performance.now()));
    observer.observe(output, {subtree: true, childList: true});
    for (let i = 0; i < presses; i++) {
        await new Promise(done => setTimeout(done, 16));
        handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"}));
    }
    const released = performance.now();
    while (performance.now() < Math.min(lastChange + 1500, released + 30000)) {
        await new Promise(done => setTimeout(done, 50));
    }
    observer.disconnect();
    return lastChange - released;
}"""


def report(lab, name, act, count, target=None):
    times = lab.page.evaluate(MEASURE, [act, count])
    wanted = f"target {target} ms" if target else ""
    print(
        f"{name:48} {statistics.median(times):7.0f} ms  worst {max(times):6.0f}  {wanted}",
        flush=True,
    )
    return statistics.median(times)


def drag(lab, name, slider):
    handle = lab.notebook.locator(".widget-slider", has_text=slider).locator(".noUi-handle")
    print(f"{name:48} {lab.page.evaluate(DRAG, [handle.element_handle(), 25]):7.0f} ms")


def type_and_clamp(lab):
    report(lab, "  type a character", "type('x = ' + 'a'.repeat(45 + i))", 15, 100)
    lab.widgets()[0].set("clamp", "forget")
    report(lab, "  change a clamp", "slide('to', 'ArrowRight')", 15, 100)


def lesson(lab):
    print("Gate explorer: an LSTM of 128 units reading 64 characters")
    lab.write(GATES)
    report(lab, "  first paint, the first widget on the page", "run()", 1, 1000)
    report(lab, "  first paint", "run()", 5, 1000)
    move = report(lab, "  move through time", "scrub('time', i)", 40, 20)
    report(lab, "  pick a unit on another page", "scrub('unit', 37 * i % 128)", 40, 20)
    report(lab, "  hover", "point('pointermove', (i + 1) / 42)", 40, 20)
    report(lab, "  click on a heat map", "point('pointerdown', (i + 1) / 42)", 40, 20)
    type_and_clamp(lab)
    print("The same with every row, and so the gradient")
    lab.show(GATES.replace("text,", "text, show='all',"))
    again = report(lab, "  move the loss", "slide('loss at step', 'ArrowLeft')", 15, 100)
    drag(lab, "  still drawing after a fast drag", "loss at step")
    type_and_clamp(lab)

    print("Gradient flow: an RNN, a GRU and an LSTM of 32 units, 100 steps")
    lab.show(FLOW)
    report(lab, "  first paint", "run()", 5, 1000)
    report(lab, "  move through time", "scrub('time', i)", 40, 20)
    report(lab, "  scale the weights", "slide('recurrent weights ×', 'ArrowRight')", 15, 100)
    report(lab, "  change the length", "slide('length', 'ArrowLeft')", 15, 100)

    print("ipywidgets and matplotlib: the gate explorer's heat maps")
    lab.write(PLAIN)
    report(lab, "  first paint", "run()", 3)
    plain_move = report(lab, "  move through time", "slide('step', 'ArrowRight')", 7)
    plain_again = report(lab, "  move the loss", "slide('loss', 'ArrowRight')", 7)
    drag(lab, "  still drawing after a fast drag", "loss")
    print(f"Ours is {plain_move / move:.0f} times as fast through time")
    print(f"and {plain_again / again:.1f} times as fast to recompute.")


def others(lab):
    lab.execute("""
        task = rt.data.FlipFlop(bits=3)
        flip_flop = rt.Sequential(rt.GRU(3, 24, seed=0), rt.Dense(24, 3, seed=1))
        batches = task.batches(300, batch_size=32, seed=0)
        flip_flop = rt.fit(flip_flop, task.loss, batches, rt.Adam(0.01), progress=False).model
    """)
    for call, (cursor, action) in OTHERS.items():
        print(call)
        lab.show(call)
        report(lab, "  first paint", "run()", 3, 1000)
        report(lab, f"  move the {cursor} cursor", f"scrub('{cursor}', 1 + i % 5)", 20, 20)
        if action:
            report(lab, f"  {action}", action, 7, 100)


def large(lab):
    print("Gate explorer: 512 units, 2,000 characters")
    lab.execute("wide = language_model(512)")
    lab.write("gate_explorer(wide, source[:2000], vocabulary=vocabulary)")
    report(lab, "  first paint", "run()", 3, 1000)
    report(lab, "  move through time", "scrub('time', i)", 40, 20)
    report(lab, "  jump to another page of steps", "scrub('time', 137 * i % 2000)", 40, 20)
    report(lab, "  pick a unit on another page", "scrub('unit', 37 * i % 512)", 40, 20)
    lab.widgets()[0].set("clamp", "forget")
    report(lab, "  change a clamp", "slide('to', 'ArrowRight')", 3, 1000)
    (shown,) = lab.widgets()
    for name in ("Release all", "gradient"):
        with shown.redrawn():
            shown.button(name).click()
    report(lab, "  move the loss", "slide('loss at step', 'ArrowLeft')", 2, 1000)
    lab.widgets()[0].set("zoom out", True)
    report(lab, "  zoomed out, move through time", "scrub('time', 50 * i)", 40, 20)

    print("Attention map: 512 units, 2,000 characters")
    lab.write("attention_map(translator(512), '14 March, ' * 200, vocabulary=dates.vocabulary)")
    report(lab, "  first paint", "run()", 1)
    report(lab, "  jump to another page of the source", "scrub('source', 137 * i % 2000)", 40, 20)


def memory(lab):
    def megabytes():
        return lab.value("psutil.Process().memory_info().rss") / 1e6

    calls = {"gate explorer": GATES, "gradient flow": FLOW, "attention map": ATTENTION}
    for name, code in calls.items():
        lab.show(code)
        before = megabytes()
        for _ in range(50):
            lab.command("notebook:run-cell")
        print(f"Fifty re-runs of the {name} add {megabytes() - before:.0f} MB  (target 50 MB)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lesson, others, large, memory)}
    chosen = [parts[name] for name in sys.argv[1:] or parts]
    with tempfile.TemporaryDirectory() as home, running_lab(home) as lab:
        lab.execute(SETUP)
        for part in chosen:
            part(lab)
