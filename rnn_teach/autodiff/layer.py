"""`Layer`: a function with parameters, and perhaps a hand-written pullback."""

from __future__ import annotations

import inspect
from abc import ABCMeta
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from rnn_teach.authorship import author_of
from rnn_teach.autodiff import entry_points, gradients
from rnn_teach.autodiff.value import Value

Function = Callable[..., Any]
Pullback = Callable[[Any], tuple[Any, ...]]


def automatic(method: Function) -> Function:
    """Marks the pullback that automatic differentiation supplies when none is written."""
    method.is_automatic = True  # type: ignore[attr-defined]
    return method


def follows_overrides(method: Function) -> Function:
    """Marks a pullback that only hands on to another, so only its own forward can outdate it."""
    method.follows_overrides = True  # type: ignore[attr-defined]
    return method


class _LayerClass(ABCMeta):
    """A method that a later notebook cell assigns to a class counts as if it was written there."""

    # ABCMeta is here only so that a layer may also derive from ABC. Its own checks are slow.
    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__

    def __setattr__(cls, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if author_of(cls) == "user" and (name == "__call__" or not name.startswith("_")):
            _choose_pullbacks(cls)


class Layer(Value, metaclass=_LayerClass):
    """Subclass it, set attributes in `__init__`, and write `__call__`.

    Float arrays and layers are its parameters; other attributes are settings. If you also write
    `value_with_pullback`, training uses it. If you do not, the backend differentiates `__call__`.
    """

    # Each forward method, and the method that gives its pullback.
    _PULLBACK_OF: ClassVar[dict[str, str]] = {"__call__": "value_with_pullback"}
    # A subclass may override these, and still compute what its parent does.
    _OUTSIDE_EQUATIONS: ClassVar[frozenset[str]] = frozenset({"check_settings"})
    # It may override these too, and keep its parent's pullback. Any other may outdate that.
    _NOT_FORWARD_CODE: ClassVar[frozenset[str]] = frozenset({"value_with_pullback"})
    # The newest class that wrote or changed an equation, forwards or backwards.
    _equations_from: ClassVar[type] = Value

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method.")

    @automatic
    def value_with_pullback(self, *arguments: Any, **options: Any) -> tuple[Any, Pullback]:
        """The layer's value, and a function from that value's gradient to `(d_layer, d_x)`."""
        return gradients.value_with_pullback(
            lambda layer, *arguments: layer(*arguments, **options), self, *arguments
        )

    @classmethod
    def has_own_pullback(cls, name: str = "value_with_pullback") -> bool:
        """Whether a hand-written pullback is what training runs for this class."""
        return not hasattr(getattr(cls, name), "is_automatic")

    def _ends_in_sigmoid(self) -> bool:
        return False

    def _knows_every_parameter(self) -> bool:
        """A built-in pullback knows nothing of a subclass's parameters, and does not use them."""
        author = self._equations_from
        return type(self) is author or author_of(author) != "library"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _choose_pullbacks(cls)


def _choose_pullbacks(cls: Any) -> None:
    cls._equations_from = next((b for b in cls.__mro__ if _writes_equations(b, cls)), Layer)
    for forward_name, pullback_name in cls._PULLBACK_OF.items():
        if _is_stale(cls, forward_name, pullback_name):
            type.__setattr__(cls, pullback_name, _automatic_version(cls, pullback_name))
        entry_points.install(cls, forward_name, pullback_name)
    for subclass in cls.__subclasses__():
        _choose_pullbacks(subclass)


def _overridable(bases: Iterable[type]) -> set[str]:
    """The methods and constants that these classes define, and the parameters that they declare."""
    own = [base for base in bases if base not in Layer.__mro__]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return {name for name in names if not name.startswith("__") and name not in vars(Layer)}


def _writes_equations(base: type, kind: type[Layer]) -> bool:
    lineage = kind.__mro__
    entries = {*kind._PULLBACK_OF, *kind._PULLBACK_OF.values()}
    inherited = _overridable(lineage[lineage.index(base) + 1 :]) - kind._OUTSIDE_EQUATIONS
    return bool(vars(base).keys() & (entries | inherited))


def _is_stale(cls: type[Layer], forward_name: str, pullback_name: str) -> bool:
    """Whether forward code has been overridden since the inherited pullback was written."""
    lineage = cls.__mro__
    age = next(i for i, base in enumerate(lineage) if pullback_name in vars(base))
    if hasattr(vars(lineage[age])[pullback_name], "follows_overrides"):
        return any(forward_name in vars(base) for base in lineage[:age])
    harmless = cls._NOT_FORWARD_CODE | cls._OUTSIDE_EQUATIONS
    forward_code = (_overridable(lineage[age:]) - harmless) | {forward_name}
    return any(name in forward_code for base in lineage[:age] for name in vars(base))


def _automatic_version(cls: type, name: str) -> Function:
    versions = (vars(base).get(name) for base in cls.__mro__)
    return next(version for version in versions if hasattr(version, "is_automatic"))  # type: ignore[return-value]
