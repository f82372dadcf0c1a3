import pytest
import rnn_widgets

import rnn_teach as rt
from rnn_teach.inspection.experiments.cliff import descend, loss_and_gradient


def test_cliff_explorer_in_the_browser(lab):
    shown = lab.show("""
        import rnn_widgets

        def halve(gradients, limit):
            assert limit < 1, "<i>too high</i>"
            return [part / 2 for part in gradients]

        widget = rnn_widgets.cliff_explorer(halve)
        widget
    """)

    def check(start, rate, threshold, step):
        shown.move(step=step)
        paths = {
            "no clipping": descend(start, rate, 80),
            "clip by norm": descend(start, rate, 80, rt.clip_by_global_norm, threshold),
            "your clip": descend(start, rate / 2, 80),
        }
        for name, path in paths.items():
            for column, values in {"b": path.b, "gradient norm": path.gradient_norms}.items():
                assert shown.number(f"{name} {column}") == pytest.approx(values[step], rel=0.006)

    check((5, -2), 0.3, 0.1, step=21)
    assert shown.number("no clipping last step") > 1 > 30 * shown.number("clip by norm last step")

    with shown.redrawn():
        shown.click("map", 0.25, 0.5)
    start = [float(shown.control(name).input_value()) for name in ("start w", "start b")]
    assert start == pytest.approx([4.75, -2.75], abs=0.02)
    shown.set("learning rate", 0.1)
    shown.set("clip at", 0.05)
    check(start, 0.1, 0.05, step=9)

    shown.set("close-up of", "w = 5")
    shown.set("zoom ×", 2000)
    assert shown.texts("wall")[0] == "wall at b = −2.61234"
    top_of_the_wall = float(shown.hover("side", 0.1, 0.5).split()[-1])
    assert top_of_the_wall == pytest.approx(loss_and_gradient(5.0, -2.6129)[0], rel=0.01)

    shown.set("clip at", 2)
    assert shown.texts("failure") == ["your clip failed. AssertionError: <i>too high</i>"]
    shown.set("clip at", 0.05)
    check(start, 0.1, 0.05, step=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"start": (-2, 5)}, r"start is \(w, b\)"), ({"learning_rate": 0}, "above 0")],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        rnn_widgets.cliff_explorer(**options)
