"""Text, series, batches and seeded tasks. Everything here is plain NumPy, time first."""

from rnn_teach.data.batching import pad, padded_batches, split, text_chunks
from rnn_teach.data.measurements import co2, el_nino
from rnn_teach.data.properties import text_properties
from rnn_teach.data.series import Series
from rnn_teach.data.tables import read_series, read_table
from rnn_teach.data.tagging import PYTHON_TAGS, tagged_python
from rnn_teach.data.tasks.bits import Delay, Parity, TemporalXOR
from rnn_teach.data.tasks.dates import Dates
from rnn_teach.data.tasks.memory import Adding, Copy, Counting, FlipFlop
from rnn_teach.data.tasks.reber import ContinualReber, EmbeddedReber, LongEmbeddedReber, Reber
from rnn_teach.data.tasks.task import NumberTask, SymbolTask, Task, TaskBatch
from rnn_teach.data.text import python_source
from rnn_teach.data.vocabulary import Vocabulary

__all__ = [
    "PYTHON_TAGS",
    "Adding",
    "ContinualReber",
    "Copy",
    "Counting",
    "Dates",
    "Delay",
    "EmbeddedReber",
    "FlipFlop",
    "LongEmbeddedReber",
    "NumberTask",
    "Parity",
    "Reber",
    "Series",
    "SymbolTask",
    "Task",
    "TaskBatch",
    "TemporalXOR",
    "Vocabulary",
    "co2",
    "el_nino",
    "pad",
    "padded_batches",
    "python_source",
    "read_series",
    "read_table",
    "split",
    "tagged_python",
    "text_chunks",
    "text_properties",
]
