"""Numbers that say what a model has learned, and where its gradient goes."""
