"""Running a cell through time. Start with `bptt.py`."""
