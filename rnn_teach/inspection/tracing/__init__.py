"""Recording the values inside a model at every step, and the gradient at each."""
