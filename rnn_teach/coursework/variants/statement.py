"""Showing a student the equations of their cell."""

from IPython.display import display

from rnn_teach.coursework.lesson import Lesson
from rnn_teach.coursework.variants.cell import LETTERS, Variant
from rnn_teach.coursework.variants.keys import VariantKey, plain_id

STATEMENT = r"""One step takes an input $x$, a hidden state $h$ and a cell $c$ to a new hidden
state $h'$ and a new cell $c'$:

$$
\begin{{aligned}}
{equations}
\end{{aligned}}
$$

$[x, h]$ joins two arrays side by side, $\odot$ multiplies element by element, and $\sigma$,
$\phi$ and $\psi$ apply to each element. $x$ is shaped (batch, input), and the states are shaped
(batch, hidden). `parameters` is a dict:

| symbol | key | shape |
| --- | --- | --- |
{table}"""


def own_cell(title: str, student_id: str | int) -> Lesson:
    """Show the equations that belong to this id, and return the lesson that checks them."""
    student = plain_id(str(student_id))
    if not student:
        raise ValueError(
            "Type your student id between the quotation marks, and run the cell again."
        )
    key = str(VariantKey(title, student))
    heading = f"**This is the cell for the id `{student}`.** Check the id before you start."
    text = f"{heading}\n\n{statement(key)}"
    display({"text/markdown": text, "text/plain": text}, raw=True)
    return Lesson(key)


def statement(key: str) -> str:
    variant = Variant.for_key(key)
    rows = []
    for unit in variant.units:
        letter = LETTERS[unit]
        rows.append(f'| $W_{letter}$ | `"{unit}_weight"` | (input + hidden, hidden) |')
        rows.append(f'| $b_{letter}$ | `"{unit}_bias"` | (hidden,) |')
        if unit in variant.peepholes:
            rows.append(f'| $p_{letter}$ | `"{unit}_peephole"` | (hidden,) |')
    equations = " \\\\\n".join(f"{left} &= {right}" for left, right in variant.equations())
    return STATEMENT.format(equations=equations, table="\n".join(rows))
