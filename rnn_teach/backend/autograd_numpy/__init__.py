"""`xp` on the default backend: autograd's NumPy, with the gradients it gets wrong put right.

The corrected rules belong to primitives of our own, so other users of autograd see no change.
"""

from rnn_teach.backend.autograd_numpy import formulas, joining
from rnn_teach.backend.autograd_numpy.checked import rule_for
from rnn_teach.backend.autograd_numpy.joining import stack
from rnn_teach.backend.autograd_numpy.rules import xp

vars(xp).update(joining.FUNCTIONS | formulas.FUNCTIONS)
vars(xp.linalg).update(formulas.LINEAR_ALGEBRA)

__all__ = ["rule_for", "stack", "xp"]
