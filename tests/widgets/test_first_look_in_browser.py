"""The first lesson, run from top to bottom in JupyterLab as a learner would run it."""

import shutil
from pathlib import Path

import numpy as np
from browser import expect, last_number, near

LESSON = Path(__file__).parents[2] / "lessons" / "00_a_first_look.ipynb"


def test_the_first_lesson_shows_the_numbers_of_the_model_that_it_trained(lab):
    shutil.copy(LESSON, lab.folder)
    with lab.running(LESSON.name):
        gates, flow = lab.widgets()
        lab.execute("""
            ids = vocabulary.encode(passage)[:, None]
            traces = {"trained": model, "untrained": untrained}
            traces = {name: rt.trace(net, ids[:-1], ids[1:]) for name, net in traces.items()}
        """)
        passage = lab.value("passage")
        values = {
            tap: np.array(v)[:, 0] for tap, v in lab.value("traces['trained'].values").items()
        }
        gradients = lab.value("{name: t.gradients['cell'][:, 0] for name, t in traces.items()}")

        with gates.redrawn():
            gates.button("gradient").click()
        for step, unit in [(0, 0), (13, 77), (40, 127)]:
            gates.move(time=step, unit=unit)
            assert gates.texts("x now") == [passage[step]]
            for tap in ("input", "candidate", "forget", "output", "cell", "hidden"):
                assert gates.number(f"{tap} now") == near(values[tap][step, unit])
            assert gates.number("gradient value") == near(abs(gradients["trained"][step][unit]))
            flow.move(time=step)
            for name, gradient in gradients.items():
                assert flow.number(f"{name} now") == near(np.linalg.norm(gradient[step]))

        # Units 112 to 127 are in view.
        place = 20.5 / len(passage), 3.5 / 16
        assert last_number(gates.hover("forget", *place)) == near(values["forget"][20, 115])
        gates.click("forget", *place)
        assert gates.number("cell now") == near(values["cell"][20, 115])
        gates.move(time=len(passage) - 4)
        gates.control("Play").click()
        expect(gates.mark("x now")).to_have_text(passage[-1])
