"""Backpropagation through time, recorded one statement at a time."""
