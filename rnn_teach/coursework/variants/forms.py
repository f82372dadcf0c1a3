"""The pieces that cells are put together from, each as it is printed and as it is computed."""

from collections.abc import Callable
from dataclasses import dataclass

from rnn_teach.backend import Tensor, xp


@dataclass(frozen=True)
class Form:
    formula: str  # LaTeX
    apply: Callable[..., Tensor]


# All smooth, so that a right derivative never disagrees with autograd's at a corner.
SQUASHES = (
    Form(r"\tanh(a)", lambda a: xp.tanh(a)),
    Form(r"\frac{a}{\sqrt{1 + a^2}}", lambda a: a / xp.sqrt(1 + a**2)),
    Form(r"\arctan(a)", lambda a: xp.arctan(a)),
    Form(r"\sin(a)", lambda a: xp.sin(a)),
    Form(r"\log(1 + \exp(a))", lambda a: xp.log1p(xp.exp(a))),
    Form(r"\frac{a}{1 + \exp(-a)}", lambda a: a / (1 + xp.exp(-a))),
)

# The forms below take `v`, which has the values computed so far under their letters.
# In each list, all but the LSTM's own form use one value a second time, so they are equally hard.
LSTM_UPDATE = Form(r"f \odot c + i \odot g", lambda v: v.f * v.c + v.i * v.g)
UPDATES = (
    Form(r"f \odot c + i \odot (g - h)", lambda v: v.f * v.c + v.i * (v.g - v.h)),
    Form(r"f \odot c + i \odot g \odot h", lambda v: v.f * v.c + v.i * v.g * v.h),
    Form(r"f \odot (c + h) + i \odot g", lambda v: v.f * (v.c + v.h) + v.i * v.g),
    Form(r"f \odot c + i \odot g \odot c", lambda v: v.f * v.c + v.i * v.g * v.c),
    Form(r"f \odot c \odot g + i \odot g", lambda v: v.f * v.c * v.g + v.i * v.g),
    Form(r"f \odot c \odot h + i \odot g", lambda v: v.f * v.c * v.h + v.i * v.g),
)
LSTM_READOUT = Form(r"o \odot \psi(c')", lambda v: v.o * v.psi(v.new_c))
READOUTS = (
    Form(r"o \odot \psi(c' + g)", lambda v: v.o * v.psi(v.new_c + v.g)),
    Form(r"o \odot \psi(c' - c)", lambda v: v.o * v.psi(v.new_c - v.c)),
    Form(r"o \odot \psi(f \odot c')", lambda v: v.o * v.psi(v.f * v.new_c)),
    Form(r"\psi(o \odot c' + h)", lambda v: v.psi(v.o * v.new_c + v.h)),
    Form(r"\psi(o \odot c') \odot g", lambda v: v.psi(v.o * v.new_c) * v.g),
)
HIDDEN = Form("h", lambda v: v.h)
CELL = Form("c", lambda v: v.c)
NEW_CELL = Form("c'", lambda v: v.new_c)
LEAKS = (HIDDEN, CELL, Form("g", lambda v: v.g))

# What one unit may read beside x in place of h. The later the unit, the more there is to read.
_STATES = (
    Form(r"h \odot c", lambda v: v.h * v.c),
    Form("h - c", lambda v: v.h - v.c),
)
_RESETS = (
    Form(r"f \odot h", lambda v: v.f * v.h),
    Form(r"i \odot h", lambda v: v.i * v.h),
    Form(r"f \odot c", lambda v: v.f * v.c),
)
OTHER_INPUTS = {
    "forget": _STATES,
    "input": _STATES,
    "candidate": (*_STATES, *_RESETS),
    "output": (*_STATES, *_RESETS, Form(r"g \odot h", lambda v: v.g * v.h)),
}
