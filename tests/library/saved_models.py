"""One saved model of each kind, which every later release must load.

After adding a kind here, run this file. It writes what is missing and never replaces a file.
"""

from pathlib import Path

import numpy as np
from specimens import Nested, both_ways, cell_of, randomized, sequences, token_ids

import rnn_teach as rt

FOLDER = Path(__file__).with_suffix("")


def models():
    """By name: the model and an input for it."""
    x, ids = sequences(), token_ids()
    cells = ["tanh", "lstm", "gru", "min_gru"]
    layers = {
        "RecurrentLayer": rt.RecurrentLayer(cell_of("relu")),
        "BidirectionalRecurrentLayer": both_ways("tanh", "average"),
        "RNN": rt.RNN(3, 4, nonlinearity="relu", bias=False),
        "LSTM": rt.LSTM(3, 4, 2, dropout=0.25, bidirectional=True, forget_bias=1.0),
        "GRU": rt.GRU(3, 4, batch_first=True, kernel_initializer=rt.orthogonal),
        "MinGRU": rt.MinGRU(3, 4),
        "Summary": rt.Summary(both_ways("tanh", rt.merge.stack)),
        "Sequential": rt.Sequential(rt.fixed(rt.Dense(3, 2, seed=0)), rt.Dense(2, 4)),
        "Dense": rt.Dense(3, 4),
        "Dropout": rt.Dropout(0.5),
        "Flatten": rt.Flatten(),
        "Reshape": rt.Reshape((-1, 6)),
        "Function": rt.Function(rt.relu),
        "ReversedRecurrentLayer": rt.ReversedRecurrentLayer(cell_of("gru"), line_up=False),
        "BatchFirst": rt.BatchFirst(both_ways("lstm", "sum")),
        "ResetFirstGRUCell": rt.ResetFirstGRUCell(3, 4),
        "Stacked": rt.Stacked(rt.GRUCell, 3, 4, 2, dropout=0.25, bidirectional=True),
        "Residual": rt.Residual(rt.GRU(3, 3)),
        "LayerNorm": rt.LayerNorm(3, epsilon=0.01),
        "own_class": rt.RecurrentLayer(Nested(3, 4)),
    }
    found = {type(cell_of(kind)).__name__: (cell_of(kind), x) for kind in cells}
    found |= {name: (layer, x) for name, layer in layers.items()}
    found |= {"Embedding": (rt.Embedding(7, 3), ids), "OneHot": (rt.OneHot(7), ids)}
    found["PaddedEmbedding"] = rt.PaddedEmbedding(7, 3, padding_id=int(ids[0, 0])), ids
    encoder = rt.Sequential(rt.Embedding(7, 3), both_ways("tanh", "concatenate"))
    decoder = rt.Sequential(rt.OneHot(7), rt.LSTM(7, 2))
    translator = rt.EncoderDecoder(encoder, decoder, rt.Attention(2, 8), end=6)
    found |= {"Attention": (rt.Attention(3, 3), x), "EncoderDecoder": (translator, ids)}
    return {name: (randomized(model, dtype=np.float32), x) for name, (model, x) in found.items()}


def output_of(model, x):
    if isinstance(model, rt.Attention | rt.EncoderDecoder):  # each takes two sequences
        return np.asarray(rt.tree.leaves(model(x[:2], x))[0])
    return np.asarray((rt.RecurrentLayer(model) if isinstance(model, rt.Cell) else model)(x))


def other_things():
    state = rt.BidirectionalState(rt.LSTMState(np.ones((1, 2)), np.zeros((1, 2))), None)
    vocabularies = [rt.Vocabulary("naïve", unknown="?"), rt.Vocabulary(["to", "be"])]
    return {"result": rt.RNNOutput(np.arange(3), state), "vocabularies": vocabularies, 7: (0.5,)}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, (model, x) in models().items():
        if not (path := FOLDER / f"{name}.safetensors").exists():
            rt.save(model, path)
            np.savez(path.with_suffix(".npz"), input=x, output=output_of(model, x))
    if not (path := FOLDER / "other_things.safetensors").exists():
        rt.save(other_things(), path)
