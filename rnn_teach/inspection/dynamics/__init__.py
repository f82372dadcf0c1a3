"""A model as a dynamical system: its Jacobians and its fixed points."""
