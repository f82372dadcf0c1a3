"""What the stepper says about an operation: a heading, an equation and a sentence.

Inside a cell, the equation is the running statement rewritten as mathematics, and the sentence is
its comment, so neither can disagree with the code. The table says what each kind of operation is
for. In it, {t} and {p} are the subscripts of this step and the one before.
"""

import ast
import functools
import re
import textwrap
from typing import NamedTuple

from rnn_teach.inspection.stepper.operations import FORWARD_KINDS, Operation
from rnn_widgets.kit.style import ALARM, GRADIENT, INK, shortened
from rnn_widgets.stepper.story import Story


class Words(NamedTuple):
    heading: str
    equation: str
    sentence: list[str]  # on two lines
    color: str


class Saying(NamedTuple):
    heading: str = ""
    equation: str = ""
    sentence: str = ""


BY_KIND = {
    "forward": Saying(
        "inside the cell", "", "Every step runs this same line, with the same weights."
    ),
    "fork": Saying(
        "the result goes two ways",
        "output{t}, state{t} = cell(x{t}, state{p})",
        "The output goes up towards the loss, and the state goes on to the next step. "
        "Both uses will send a gradient back.",
    ),
    "start": Saying(
        "the way back begins",
        "∂L/∂state{t} and ∂L/∂{w}, so far",
        "Two things are carried back through time: the gradient of the state, and a running "
        "sum for the weights. Any that is not zero here has come from later steps.",
    ),
    "arrive": Saying(
        "a gradient comes down from the loss",
        "∂L/∂output{t}",
        "This is what a change to this step's output would do to the loss directly, "
        "if the later steps did not notice it.",
    ),
    "add": Saying(
        "two gradients add",
        "∂L/∂{h}{t} = (from this step's output) + (from the next step)",
        "{h}{t} was used twice, so a change to it reaches the loss by two paths. "
        "Its whole gradient is their sum.",
    ),
    "backward": Saying(
        "inside the pullback", "", "The chain rule, taking the forward lines in reverse."
    ),
    "input": Saying(
        "the input's gradient",
        "",
        "A layer underneath would start from this. Time does not need it.",
    ),
    "state": Saying(
        "the previous state's gradient",
        "",
        "This is all that the earlier steps will learn of the later ones.",
    ),
    "share": Saying(
        "this step's share of a weight's gradient",
        "",
        "It is what the gradient would be if this step had a copy of the weights to itself.",
    ),
    "accumulate": Saying(
        "the share joins the sum",
        "∂L/∂{w} ← ∂L/∂{w} + this step's share",
        "Every step used the same weights, so their shares add up. "
        "The sum is complete once the pass is back at the start.",
    ),
    "hand back": Saying(
        "the gradient moves one step back",
        "∂L/∂state{p}, by way of this step",
        "What this step found for its previous state is what arrives there from the future.",
    ),
}
WHOLE_PULLBACK = Saying(
    "back through the cell",
    "this step's share, ∂L/∂x{t}, ∂L/∂state{p} = pullback(∂L/∂output{t}, ∂L/∂state{t})",
    "The pullback runs in one go here. Once you write one yourself, each line gets a turn.",
)
NO_LINE_ADDS = (
    "Both go into the pullback, which has to add them. No line of it that can be shown here "
    "makes just this sum."
)
WRONG_PULLBACK = (
    "Autodiff of the forward code, given the same incoming gradients, gets other numbers. The "
    "mistake is on this line, or in a line that led to it."
)
WRONG_LOOP = (
    "The loop's own numbers are not what the cell's pullback gave it to add up and hand back."
)


def tell(story: Story, operation: Operation) -> Words:
    statement, t = operation.statement, operation.step
    sayings = [BY_KIND[operation.kind]]
    if not operation.is_in_loop:
        # A line of the cell speaks for itself: it is its own equation, and its comment explains it.
        sayings = [Saying(sentence=statement.source.comment), sayings[0]._replace(equation="")]
    elif operation.kind == "share":
        sayings.insert(0, WHOLE_PULLBACK)
    elif operation.kind == "add" and story.step(operation).backward:
        sayings.insert(0, Saying(sentence=NO_LINE_ADDS))
    is_forward = operation.kind in FORWARD_KINDS
    color, mark = INK if is_forward else GRADIENT, ""
    if operation.should_be:
        is_loops = operation.kind in ("accumulate", "hand back")
        sayings.insert(0, Saying(sentence=WRONG_LOOP if is_loops else WRONG_PULLBACK))
        color, mark = ALARM, " ✗ wrong"

    fields = {
        "{t}": story.subscript(t),
        "{p}": story.subscript(t - 1),
        "{w}": story.parameter or "weights",
        "{h}": story.forked or "",
    }
    heading, equation, sentence = (
        re.sub("{[tpwh]}", lambda field: fields[field[0]], next(filter(None, choices), ""))
        for choices in zip(*sayings, strict=True)
    )
    results = story.about_the_parameter(statement.results)
    names = ", ".join(results) + ", …" * (len(results) < len(statement.results))
    equation = equation or as_mathematics(f"{names} = {statement.expression}")
    return Words(
        f"{'Forward' if is_forward else 'Backward'}, step {story.position(t)}: {heading}{mark}",
        shortened(equation, 160),
        _two_lines(sentence),
        color,
    )


@functools.lru_cache(maxsize=1024)
def _two_lines(sentence: str) -> list[str]:
    return [*textwrap.wrap(sentence, 112), "", ""][:2]


class _WithoutTaps(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_tap = ast.unparse(node.func).rpartition(".")[2] == "tap" and len(node.args) == 2
        return self.visit(node.args[1]) if is_tap else self.generic_visit(node)


SPELLINGS = {
    r"\b(xp|np|rt|self)\.": "",
    r"\bsigmoid\(": "σ(",
    r"\bd_(\w)": r"∂L/∂\1",
    r" \*\* 2\b": "²",
    r"\.T\b": "ᵀ",
    r" \* ": " ⊙ ",
    r" @ ": " · ",
    r" - ": " − ",
}


@functools.lru_cache(maxsize=1024)  # Every step runs the same lines.
def as_mathematics(assignment: str) -> str:
    """
    >>> as_mathematics("d_total = d_hidden * (1 - rt.tap('h', xp.tanh(a)) ** 2)")
    '∂L/∂total = ∂L/∂hidden ⊙ (1 − tanh(a)²)'
    """
    names, _, expression = assignment.partition(" = ")
    text = f"{names} = {ast.unparse(_WithoutTaps().visit(ast.parse(expression)))}"
    for pattern, replacement in SPELLINGS.items():
        text = re.sub(pattern, replacement, text)
    return text
