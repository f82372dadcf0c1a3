"""Which of autograd's own gradient rules we use.

Some of its rarer rules are wrong for some arguments, with no error. So a rule is used only if it
is listed here, and the tests hold every one that is listed to finite differences.
"""

from __future__ import annotations

from typing import Any

from rnn_teach.backend.autograd_numpy.rules import AUTOGRADS_OWN, CORRECTED, Function
from rnn_teach.backend.private_names import primitive_vjps

CHECKED = """
add subtract multiply matmul
absolute arccos arccosh arcsin arcsinh arctan arctanh cos cosh deg2rad degrees exp exp2 expm1 fabs
log log10 log1p log2 negative rad2deg radians reciprocal sin sinh sqrt square tan
arctan2 divide fmax fmin hypot logaddexp logaddexp2 maximum minimum power remainder
angle atleast_1d atleast_2d atleast_3d conjugate cumsum det diff dot einsum expand_dims fliplr
flipud imag inner inv moveaxis nan_to_num real slogdet solve squeeze svd swapaxes tensordot
"""
# autograd builds the functions above, their rules, and `hstack` and its relatives, from these.
_PARTS = """
_array_from_scalar_or_array array_from_args concatenate_args dot_adjoint_0 dot_adjoint_1
make_diagonal mut_add sparse_add tensordot_adjoint_0 tensordot_adjoint_1 untake container_take
container_untake make_sequence
"""

_CHECKED = {*CHECKED.split(), *_PARTS.split()}
_UNCHECKED = {theirs for theirs in AUTOGRADS_OWN if theirs.__name__ not in _CHECKED}


def rule_for(function: Function) -> Any:
    """Our corrected rule for one of autograd's primitives, or else its own if that is checked."""
    function = CORRECTED.get(function, function)
    if function in _UNCHECKED or function not in primitive_vjps:
        raise NotImplementedError(
            f"xp's {function.__name__} has no checked gradient on the default backend.\nWrite it "
            "with other functions, give it a pullback with rt.attach_pullback, or apply it to "
            "rt.stop_gradient(x) if no gradient should pass."
        )
    return primitive_vjps[function]
