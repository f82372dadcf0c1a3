"""A family of LSTM-like cells. There is forward code here, and on purpose no pullback.

Handouts hold only a key, so what `for_key` draws for a key must never change.
"""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TypeVar

from rnn_teach.backend import Tensor, xp
from rnn_teach.coursework.declaring import Slips
from rnn_teach.coursework.variants import forms
from rnn_teach.coursework.variants.forms import SQUASHES, Form
from rnn_teach.coursework.variants.keys import VariantKey

Option = TypeVar("Option")
LETTERS = {"input": "i", "forget": "f", "output": "o", "candidate": "g"}
GATES = ("input", "forget", "output")


@dataclass(frozen=True)
class Variant:
    coupled: str  # the gate, if any, that is 1 − the other and has no parameters of its own
    peepholes: tuple[str, ...]  # the units that also read the cell
    slope: float  # of the gates' sigmoid
    leak: float  # the share of the new hidden state that goes round the output gate
    phi: Form
    psi: Form
    output_sees: Form = forms.NEW_CELL  # through its peephole
    odd_unit: str = ""  # the unit that reads `odd_input` in place of the hidden state
    odd_input: Form = forms.HIDDEN
    update: Form = forms.LSTM_UPDATE
    readout: Form = forms.LSTM_READOUT
    leaked: Form = forms.HIDDEN

    @classmethod
    def for_key(cls, key: str) -> "Variant":
        """The same cell for the same key, on any machine and with any release of NumPy."""
        parsed = VariantKey.parse(key)
        dice = hashlib.sha256(key.encode()).digest()
        return first_family(dice) if parsed and parsed.family == 1 else second_family(dice)

    @property
    def units(self) -> list[str]:
        """The gates that have parameters, and the candidate."""
        return [unit for unit in LETTERS if unit != self.coupled]

    def sees(self, unit: str) -> Form:
        return self.output_sees if unit == "output" else forms.CELL

    def equations(self) -> list[tuple[str, str]]:
        """Each equation's two sides, in LaTeX."""

        def unit(name: str, squash: str = r"\sigma") -> tuple[str, str]:
            u = LETTERS[name]
            joined = f"[x, {self.odd_input.formula}]" if name == self.odd_unit else "z"
            peephole = rf" + p_{u} \odot {self.sees(name).formula}" * (name in self.peepholes)
            return u, rf"{squash}({joined} W_{u} + b_{u}{peephole})"

        if self.coupled == "forget":
            gates = [unit("input"), ("f", "1 - i")]
        else:
            gates = [unit("forget"), ("i", "1 - f") if self.coupled else unit("input")]
        leak = rf"{self.leak} \, {self.leaked.formula}"
        return [
            (r"\sigma(a)", rf"\frac{{1}}{{1 + \exp(-{self.slope} \, a)}}"),
            (r"\phi(a)", self.phi.formula),
            (r"\psi(a)", self.psi.formula),
            ("z", "[x, h]"),
            *gates,
            unit("candidate", r"\phi"),
            ("c'", self.update.formula),
            unit("output"),
            ("h'", rf"{leak} + {1 - self.leak:.2f} \, {self.readout.formula}"),
        ]


def first_family(dice: bytes) -> Variant:
    """Four wirings, in the keys that start with "variant:"."""
    coupled = "input" if dice[0] % 2 else ""
    without_peephole = coupled or GATES[dice[1] % 3]
    phi = SQUASHES[dice[2] % len(SQUASHES)]
    others = [squash for squash in SQUASHES if squash is not phi]
    return Variant(
        coupled=coupled,
        peepholes=tuple(gate for gate in GATES if gate != without_peephole),
        slope=(12 + dice[3] % 8) / 10,
        leak=(10 + dice[4] % 31) / 100,
        phi=phi,
        psi=others[dice[5] % len(others)],
    )


def second_family(dice: bytes) -> Variant:
    """Every cell has one form of each kind, so that no student has much more to do."""
    number = int.from_bytes(dice)

    def pick(options: Sequence[Option]) -> Option:
        nonlocal number
        number, index = divmod(number, len(options))
        return options[index]

    coupled = pick(["", "", "input", "forget"])
    units = [unit for unit in LETTERS if unit != coupled]
    peepholes = pick(list(itertools.combinations(units, 2)))
    odd_unit, odd_input = pick([(u, form) for u in units for form in forms.OTHER_INPUTS[u]])
    phi, psi = pick(list(itertools.permutations(SQUASHES, 2)))
    return Variant(
        coupled=coupled,
        peepholes=peepholes,
        slope=pick(range(12, 20)) / 10,
        leak=pick(range(10, 41)) / 100,
        phi=phi,
        psi=psi,
        output_sees=pick([forms.NEW_CELL, forms.CELL]),
        odd_unit=odd_unit,
        odd_input=odd_input,
        update=pick(forms.UPDATES),
        readout=pick(forms.READOUTS),
        leaked=pick(forms.LEAKS),
    )


def step(
    variant: Variant,
    parameters: dict[str, Tensor],
    x: Tensor,
    hidden: Tensor,
    cell: Tensor,
    slips: Slips,
    constants: dict[str, Tensor],
) -> tuple[Tensor, Tensor]:
    """One step, making the mistakes in `slips`.

    To drop a path's gradient, run it twice with one `constants`: the first run stores the value
    on that path, and in the second, which is differentiated, the stored value is a constant.
    """

    def path(slip: str, name: str, value: Tensor) -> Tensor:
        return constants.setdefault(slip + name, value) if slip in slips else value

    def squash(slip: str, activation: Form, a: Tensor) -> Tensor:
        # With the slip, the value is unchanged and the derivative is 1.
        return path(slip, "out", activation.apply(a)) + (a - path(slip, "in", a))

    def total(unit: str) -> Tensor:
        beside_x = hidden
        if unit == variant.odd_unit and "every unit reads z" not in slips:
            beside_x = path("odd input's gradient dropped", "", variant.odd_input.apply(v))
        joined = xp.concatenate([x, beside_x], axis=1)
        a = joined @ parameters[f"{unit}_weight"] + parameters[f"{unit}_bias"]
        if unit in variant.peepholes and "peepholes left out" not in slips:
            is_stale = "peephole reads the previous cell" in slips
            seen = cell if is_stale else variant.sees(unit).apply(v)
            a = a + parameters[f"{unit}_peephole"] * path("peephole gradient dropped", unit, seen)
        return a

    def gate(name: str) -> Tensor:
        a = total(name)
        a = a + (variant.slope - 1) * path("slope missing from the derivative", name, a)
        return 1 / (1 + xp.exp(-a))

    def complement(other_gate: Tensor) -> Tensor:
        return 1 - path("coupled gate's second use dropped", "", other_gate)

    v = SimpleNamespace(h=hidden, c=cell)
    v.psi = lambda a: squash("readout's derivative missing", variant.psi, a)
    if variant.coupled == "forget":
        v.i = gate("input")
        v.f = complement(v.i)
    else:
        v.f = gate("forget")
        v.i = complement(v.f) if variant.coupled else gate("input")
    v.g = squash("candidate's derivative missing", variant.phi, total("candidate"))
    v.new_c = variant.update.apply(v)
    v.o = gate("output")
    leak = 0 if "leak left out" in slips else variant.leak
    leaked = path("leak's gradient dropped", "", variant.leaked.apply(v))
    new_hidden = leak * leaked + (1 - leak) * variant.readout.apply(v)
    return new_hidden, path("carried cell gradient dropped", "", v.new_c)
