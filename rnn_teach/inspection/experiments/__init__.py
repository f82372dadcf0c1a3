"""Small experiments that a widget runs: a cliff, a training run and a tensor expression."""
