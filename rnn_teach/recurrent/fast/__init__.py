"""Faster ways to run a cell. `choice.py` decides when one may replace the loop of `bptt.py`."""
