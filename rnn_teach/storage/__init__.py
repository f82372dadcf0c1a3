"""Models in files."""

from rnn_teach.storage.files import load, save

__all__ = ["load", "save"]
