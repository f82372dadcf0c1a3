"""Judging computed arrays, such as the results of a pullback, against the true ones."""
