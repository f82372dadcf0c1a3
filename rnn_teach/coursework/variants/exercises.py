"""A variant's two exercises: its equations in code, and their pullback, judged by autograd."""

from typing import Any

from rnn_teach.autodiff.gradients import value_with_pullback
from rnn_teach.backend import Tensor
from rnn_teach.coursework.declaring import Exercise, Slips, exercise
from rnn_teach.coursework.draw import Draw
from rnn_teach.coursework.variants.cell import Variant, step
from rnn_teach.coursework.variants.estimates import objection_to_estimate
from rnn_teach.coursework.variants.forms import NEW_CELL

Parameters = dict[str, Tensor]

FORWARD_MISTAKES = {
    "peepholes left out": "Two of the equations have a term with p.",
    "every unit reads z": "One equation joins x to something other than h.",
    "leak left out": "The new hidden state is a sum of two terms.",
    "peephole reads the previous cell": "Look at which cell the output gate sees.",
}
PULLBACK_MISTAKES = {
    "carried cell gradient dropped": "The new cell is also a result, with a gradient of its own.",
    "peephole gradient dropped": "A term with p sends gradient back to the cell that it reads.",
    "leak's gradient dropped": "Both terms of the new hidden state send gradient back.",
    "odd input's gradient dropped": "What is joined to x in place of h gets a gradient too.",
    "slope missing from the derivative": "These gates are steeper than the usual sigmoid.",
    "candidate's derivative missing": "The gradient went through φ as if it were not there.",
    "readout's derivative missing": "The gradient went through ψ as if it were not there.",
    "coupled gate's second use dropped": "One gate decides both what is kept and what is written.",
}


def variant_exercises(variant: Variant) -> list[Exercise]:
    inapplicable = {
        "peephole reads the previous cell": (
            "output" not in variant.peepholes or variant.output_sees is not NEW_CELL
        ),
        "every unit reads z": not variant.odd_unit,
        "odd input's gradient dropped": not variant.odd_unit,
        "coupled gate's second use dropped": not variant.coupled,
    }

    def possible(mistakes: dict[str, str]) -> dict[str, str]:
        return {name: text for name, text in mistakes.items() if not inapplicable.get(name)}

    def step_inputs(draw: Draw) -> dict[str, Any]:
        parameters = {}
        for name in variant.units:
            joined = draw.size("input") + draw.size("hidden")
            parameters[f"{name}_weight"] = draw.weight(joined, "hidden")
            parameters[f"{name}_bias"] = draw.normal("hidden", scale=0.4)
            if name in variant.peepholes:
                parameters[f"{name}_peephole"] = draw.normal("hidden")
        state = {name: draw.normal("batch", "hidden") for name in ("hidden", "cell")}
        return {"parameters": parameters, "x": draw.normal("batch", "input"), **state}

    def pullback_inputs(draw: Draw) -> dict[str, Any]:
        incoming = {name: draw.normal("batch", "hidden") for name in ("d_new_hidden", "d_new_cell")}
        return step_inputs(draw) | incoming

    @exercise(
        step_inputs,
        returns=("new_hidden", "new_cell"),
        mistakes=possible(FORWARD_MISTAKES),
        hints=["Write one line for each equation, in the order given. ⊙ is `*`, and z W is `@`."],
        forbid=[step],
        points=2,
    )
    def cell_step(
        parameters: Parameters, x: Tensor, hidden: Tensor, cell: Tensor, slips: Slips = ()
    ) -> tuple[Tensor, Tensor]:
        return step(variant, parameters, x, hidden, cell, slips, {})

    @exercise(
        pullback_inputs,
        returns=("d_parameters", "d_x", "d_hidden", "d_cell"),
        mistakes=possible(PULLBACK_MISTAKES),
        hints=[
            "Compute the forward values again, then take the equations from last to first.",
            "Count how often each letter is used. Every use sends back a gradient.",
        ],
        forbid=[step],
        most_calls=60,
        objection=objection_to_estimate,
        points=8,
    )
    def cell_pullback(*arguments: Any, slips: Slips = ()) -> tuple[Any, ...]:
        *inputs, d_new_hidden, d_new_cell = arguments
        constants: dict[str, Tensor] = {}

        def forward(parameters: Parameters, x: Tensor, hidden: Tensor, cell: Tensor) -> Any:
            return step(variant, parameters, x, hidden, cell, slips, constants)

        forward(*inputs)
        _, pullback = value_with_pullback(forward, *inputs)
        return pullback((d_new_hidden, d_new_cell))

    return [cell_step, cell_pullback]
