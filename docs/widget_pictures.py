"""Make the pictures in widgets.md, from real JupyterLab. Needs Playwright and Chromium.

python docs/widget_pictures.py [NAME ...] [--dark FOLDER]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests" / "widgets"))
from browser import running_lab  # noqa: E402

SETUP = """
    import functools
    import rnn_teach as rt
    from rnn_widgets import *

    source = rt.data.python_source().replace("    ", "\\t")
    training, held_out = rt.data.split(source, held_out=0.05)
    vocabulary = rt.Vocabulary(source)

    @functools.cache
    def language_model():
        def loss(model, state, characters, following):
            logits, state = model.run(characters, state)
            return rt.softmax_cross_entropy(logits, following), state

        size = len(vocabulary)
        model = rt.Sequential(
            rt.Embedding(size, 32, seed=0), rt.LSTM(32, 128, seed=1), rt.Dense(128, size, seed=2)
        )
        chunks = rt.data.text_chunks(vocabulary.encode(training), 64, 32, steps=800)
        adam = rt.Adam(rt.cosine_decay(0.01, 800))
        return rt.fit_truncated(model, loss, chunks, adam, clip_norm=1.0, progress=False).model
"""
PICTURES = {
    "gate_explorer": """
        text = "for name in self.names:\\n\\tprint(len(name), value)"
        gate_explorer(language_model(), text, vocabulary=vocabulary)
    """,
    "gradient_flow": """
        lstm = rt.LSTMCell(3, 32, forget_bias=2, seed=0)
        models = {"RNN": rt.RNN(3, 32, seed=0), "GRU": rt.GRU(3, 32, seed=0), "LSTM": lstm}
        gradient_flow(models, rt.random_normal((60, 1, 3), seed=1))
    """,
    "bptt_stepper": """
        inputs, targets = rt.random_normal((4, 2), seed=1), rt.random_normal((4, 3), seed=2)
        widget = bptt_stepper(rt.BasicRNNCell(2, 3, seed=0), inputs, targets)
        widget.move(operation=34)
        widget
    """,
    "pullback_debugger": """
        class Halved(rt.BasicRNNCell):
            def step_pullback(self, *arguments):
                gradients = super().step_pullback(*arguments)
                return gradients._replace(state=gradients.state / 2)

        pullback_debugger(Halved(3, 4, seed=0), rt.random_normal((6, 2, 3), seed=1))
    """,
    "playground": 'playground(steps=200).train(cell="LSTM").train(cell="RNN")',
    "text_microscope": """
        text = (
            "def mean(values, weights=None):\\n"
            "\\ttotal = sum(w * x for w, x in zip(weights, values))\\n"
            "\\treturn total / sum(weights)\\n"
        )
        ranking = {"rank_by": "inside brackets", "rank_on": held_out[:10_000]}
        text_microscope(language_model(), text, vocabulary=vocabulary, **ranking)
    """,
    "cliff_explorer": "cliff_explorer()",
    "phase_portrait": """
        task = rt.data.FlipFlop(bits=3)
        model = rt.Sequential(rt.GRU(3, 24, seed=0), rt.Dense(24, 3, seed=1))
        batches = task.batches(400, batch_size=32, seed=0)
        result = rt.fit(model, task.loss, batches, rt.Adam(0.01), clip_norm=1.0, progress=False)
        phase_portrait(result.model, task.held_out(16).inputs)
    """,
    "tensor_explorer": """
        widget = tensor_explorer(expression="x + bias")
        widget.move(element=25)
        widget
    """,
    "attention_map": """
        task, size = rt.data.Dates(), len(rt.data.Dates.vocabulary)
        encoder = rt.Sequential(rt.Embedding(size, 16, seed=0), rt.GRU(16, 32, seed=1))
        decoder = rt.Sequential(rt.Embedding(size, 16, seed=2), rt.GRU(16, 32, seed=3))
        attention = rt.Attention(32, 32, seed=4)
        model = rt.EncoderDecoder(encoder, decoder, attention, end=task.end, seed=5)
        adam = rt.Adam(rt.cosine_decay(0.02, 500))
        result = rt.fit(model, task.loss, task.batches(500), adam, clip_norm=1.0, progress=False)
        attention_map(result.model, "03/04/1987", vocabulary=task.vocabulary)
    """,
}


def save(shown, path):
    shown.page.mouse.move(0, 0)
    shown.root.screenshot(path=path)
    Image.open(path).convert("RGB").quantize(200, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def main():
    parser = argparse.ArgumentParser(description="Make the pictures in widgets.md.")
    parser.add_argument("names", nargs="*", help="all of them by default")
    parser.add_argument("--dark", type=Path, help="a folder for the same in the dark theme")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, running_lab(home) as lab:
        lab.execute(SETUP)
        for name in options.names or PICTURES:
            shown = lab.show(PICTURES[name])
            save(shown, DOCS / "pictures" / f"{name}.png")
            if options.dark:
                lab.theme("Dark")
                save(shown, options.dark / f"{name}.png")
                lab.theme("Light")


if __name__ == "__main__":
    main()
