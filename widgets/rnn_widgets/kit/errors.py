"""An error as a widget shows it: a few lines that point at the user's own code."""

import linecache
import traceback

from rnn_teach.authorship import author_of_file
from rnn_teach.shape_errors import in_plain_words


def explained(error: BaseException) -> str:
    if about_shapes := in_plain_words(error):
        return about_shapes
    where = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if author_of_file(frame.f_code.co_filename) == "user":
            line = linecache.getline(frame.f_code.co_filename, number).strip()
            where = f"\nIn your {frame.f_code.co_qualname}: {line}"
    return f"{type(error).__name__}: {error}{where}"
