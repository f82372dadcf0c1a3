"""An immutable tree of named arrays: what every layer is, and what its gradient is too."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, ClassVar, Self

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.fields import Fixed, Layout, OwnMethod, classify, fixed
from rnn_teach.autodiff.sharing import refuse_functions_of_self
from rnn_teach.backend import backend, structure, xp
from rnn_teach.backend.memory import can_change, kept
from rnn_teach.backend.structure import flatten, is_float
from rnn_teach.tensor import as_tensor, to_accelerator


class Value:
    """Attributes are set in `__init__` and never again. `replace` makes a changed copy."""

    __slots__ = ("__dict__", "__weakref__", "_layout", "_marked", "_noise_key")
    __array_ufunc__ = None  # so that `np.float32(2) * layer` reaches __rmul__
    _layout: Layout
    _marked: set[str]  # the fixed attributes; it exists only while __init__ runs
    _noise_key: Any  # None, except in a copy that `with_dropout` made
    _ALWAYS_IN_TREE: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *_: Any, **__: Any) -> Self:
        value = object.__new__(cls)
        _set_noise_key(value, None)
        return value

    def __init_subclass__(cls) -> None:
        structure.register(cls)
        if "__init__" in vars(cls):
            cls.__init__ = _freezing(cls.__init__)  # type: ignore[method-assign]

    def _frozen_layout(self) -> Layout:
        try:
            return self._layout
        except AttributeError:
            # __init__ may ask for `self.dtype`, say, and still have attributes to set.
            return self._layout_so_far() if hasattr(self, "_marked") else self._freeze()

    def _layout_so_far(self) -> Layout:
        marked = {name: Fixed(vars(self)[name]) for name in getattr(self, "_marked", ())}
        return classify(type(self), vars(self) | marked, Value)

    def _freeze(self) -> Layout:
        for name, part in vars(self).items():
            if type(part) is MethodType and part.__self__ is self:
                vars(self)[name] = OwnMethod(part.__func__)
        refuse_functions_of_self(self)
        vars(self).update(_kept_arrays(vars(self)))
        layout = self._layout_so_far()
        vars(self).update(layout.settings)
        self._layout = layout
        self._bind_methods()
        return layout

    def _bind_methods(self) -> None:
        for name, function in self._layout.methods.items():
            vars(self)[name] = MethodType(function, self)

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "_layout"):
            raise AttributeError(
                f"A {type(self).__name__} cannot be changed once it is made. "
                f"Make a changed copy instead: layer = layer.replace({name}=...)."
            )
        if type(value) is Fixed and hasattr(self, "_marked"):
            self._marked.add(name)
            value = value.value
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        setattr(self, name, None)  # raises once the value is made
        super().__delattr__(name)

    def _split(self) -> tuple[list[Any], Layout, tuple[str, ...]]:
        layout, attributes = self._frozen_layout(), self.__dict__
        children = [*map(attributes.__getitem__, layout.parameters), self._noise_key]
        return children, layout, layout.child_names

    @classmethod
    def _join(cls, layout: Layout, children: Sequence[Any]) -> Self:
        """Rebuild without `__init__` or any check: the parameters may be gradients or tracers."""
        value = object.__new__(cls)
        value.__dict__.update(zip(layout.parameters, children, strict=False), **layout.settings)
        _set_layout(value, layout)
        _set_noise_key(value, children[-1])
        if layout.methods:
            value._bind_methods()
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        children, layout, _ = self._split()
        return self._join, (layout, children)

    def _with_noise_key(self, key: Any) -> Self:
        children, layout, _ = self._split()
        return self._join(layout, [*children[:-1], key])

    def _without_noise_keys(self) -> Self:
        return with_noise_keys(self, lambda: None)

    def check_settings(self) -> None:
        """Raise if the attributes make no sense together. Runs after `__init__` and `replace`."""

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of the parameters, which is the one the layer computes in."""
        for leaf in tree.leaves(self):
            if is_float(leaf):
                return leaf.dtype
        settings = tree.leaves([layer._frozen_layout().settings for layer in layers_in(self)])
        return next((x.dtype for x in settings if is_float(x) and backend.is_array(x)), None)

    def _fields(self) -> dict[str, Any]:
        layout = self._frozen_layout()
        return {name: vars(self)[name] for name in layout.parameters} | layout.settings

    def _with(self, **changes: Any) -> Self:
        """`replace` without its checks on names and shapes. What was fixed stays fixed."""
        attributes = self._fields() | changes
        for name, old in self._frozen_layout().settings.items():
            if tree.leaves(old) and type(attributes[name]) is not Fixed:
                attributes[name] = Fixed(attributes[name])
        attributes = _kept_arrays(attributes)
        layout = classify(type(self), attributes, Value)
        copy = self._join(layout, [*map(attributes.get, layout.parameters), self._noise_key])
        copy.check_settings()
        return copy

    def _with_arrays_fixed(self) -> Self:
        parameters = self._frozen_layout().parameters
        return self._with(**{name: fixed(vars(self)[name]) for name in parameters})

    def _map_arrays(self, function: Callable[[Any], Any]) -> Self:
        """Like `tree.map`, but it reaches fixed arrays too."""

        def mapped(part: Any) -> Any:
            if isinstance(part, Value):
                return part._map_arrays(function)
            return function(part) if backend.is_array(part) else part

        return self._with(**structure.map_leaves(mapped, self._fields(), is_leaf=_is_layer))

    def replace(self, **changes: Any) -> Self:
        """A copy with some attributes changed. Names and shapes are checked.

        A new array takes the layer's dtype, unless every parameter is being replaced.
        """
        fields, owner = self._fields(), type(self).__name__
        parameters = self._frozen_layout().parameters
        is_new_model = changes.keys() >= set(parameters)
        for name, change in changes.items():
            if name not in fields:
                raise ValueError(f"{owner} has no field {name!r}. Its fields: {list(fields)}.")
            old, new = fields[name], change.value if type(change) is Fixed else change
            if backend.is_array(old):
                new = _in_place_of(old, new, f"{owner}.{name}", keeps_dtype=is_new_model)
            elif name in parameters and _alike(old, new):
                tree.matching_leaves(new, old, f"{owner}.{name}")
            changes[name] = Fixed(new) if type(change) is Fixed else new
        return self._with(**changes)

    def gradient(self, **gradients: Any) -> Self:
        """The gradient of this layer, given the gradient of every one of its parameters.

        Use it in a pullback. `replace` would pass a forgotten weight off as its own gradient.
        """
        layout, attributes = self._frozen_layout(), self.__dict__
        children = []
        for name in layout.parameters:
            parameter, gradient = attributes[name], gradients.pop(name, None)
            if gradient is None:
                gradient = self._missing_gradient(name)
            elif getattr(parameter, "shape", None) != getattr(gradient, "shape", None):
                what = f"The gradient of {type(self).__name__}.{name}"
                tree.matching_leaves(gradient, parameter, what)
            children.append(gradient)
        for name in gradients:  # A gradient for a fixed array is dropped.
            if name not in layout.settings:
                raise self._wrong_names(f"has no {name}")
        return self._join(layout, [*children, None])

    def zero_gradient(self) -> Self:
        """The gradient to start a sum from."""
        return tree.zero_gradient(self)

    def _missing_gradient(self, name: str) -> Any:
        parameter = vars(self)[name]
        if tree.leaves(parameter) and self._knows_every_parameter():
            raise self._wrong_names(f"was given none for {name}")
        return tree.zeros_like(parameter)

    def _knows_every_parameter(self) -> bool:
        return True

    def _wrong_names(self, problem: str) -> ValueError:
        names = list(self._frozen_layout().parameters)
        return ValueError(
            f"The gradient of {type(self).__name__} needs exactly {names}, but it {problem}."
        )

    def astype(self, dtype: Any) -> Self:
        """A copy that computes in another float dtype."""
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"Parameters must be floats to have gradients, but got {dtype}.")
        return self._map_arrays(lambda x: as_tensor(x, dtype) if is_float(x) else x)

    def to_device(self, device: Any = None) -> Self:
        """A copy on a device such as "cpu" or "gpu"; by default the best there is."""
        return self._map_arrays(lambda x: to_accelerator(x, device))

    def __eq__(self, other: object) -> bool:
        return self is other or tree.equal(self, other)

    def __hash__(self) -> int:
        return hash(flatten(self)[1])

    def __add__(self, other: Self) -> Self:
        layout = self._frozen_layout()
        if type(other) is not type(self) or other._frozen_layout() is not layout:
            return tree.add(self, other)
        # A loop through time adds two gradients of one cell at every step, so this case is quick.
        mine, theirs = self.__dict__, other.__dict__
        sums = [_sum(mine[name], theirs[name]) for name in layout.parameters]
        return self._join(layout, [*sums, self._noise_key])

    def __sub__(self, other: Self) -> Self:
        return tree.subtract(self, other)

    def __mul__(self, factor: Any) -> Self:
        if isinstance(factor, Value) or np.shape(factor):
            raise TypeError("A layer can only be scaled by one number. Otherwise use rt.tree.map.")
        return tree.scale(self, factor)

    __rmul__ = __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __repr__(self) -> str:
        def brief(value: Any) -> str:
            if backend.is_array(value):
                return f"{value.dtype}{list(value.shape)}"
            return getattr(value, "__name__", None) or repr(value)

        fields = ", ".join(f"{name}={brief(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


_set_layout = vars(Value)["_layout"].__set__
_set_noise_key = vars(Value)["_noise_key"].__set__


def _sum(a: Any, b: Any) -> Any:
    is_simple = type(a) is type(b) is np.ndarray and a.shape == b.shape
    return a + b if is_simple else tree.add(a, b)


def _kept_arrays(attributes: dict[str, Any]) -> dict[str, Any]:
    """A layer must not change when its maker writes into an array that it was made from."""

    def keep(part: Any) -> Any:
        return Fixed(keep_all(part.value)) if type(part) is Fixed else kept(part)

    def keep_all(value: Any) -> Any:
        parts, form = flatten(value, is_leaf=_is_layer)
        is_affected = any(type(part) is Fixed or can_change(part) for part in parts)
        return form.unflatten(map(keep, parts)) if is_affected else value

    return {name: keep_all(value) for name, value in attributes.items()}


def with_noise_keys(model: Any, new_key: Callable[[], Any]) -> Any:
    """A copy of `model` in which each layer holds `new_key()`."""

    def with_key(layer: Value) -> Value:
        children, layout, _ = layer._split()
        return layer._join(layout, [*with_noise_keys(children[:-1], new_key), new_key()])

    return map_layers(with_key, model, Value)


def _is_layer(part: Any) -> bool:
    return isinstance(part, Value)


def _in_place_of(old: Any, new: Any, what: str, keeps_dtype: bool) -> Any:
    if new is not None:
        new = as_tensor(new, None if keeps_dtype and is_float(new) and is_float(old) else old.dtype)
        new = xp.copy(new)  # Setting a weight to another one's numbers does not tie the two.
    return tree.matching_leaves(new, old, what)[0]


def _alike(a: Any, b: Any) -> bool:
    return flatten(a)[1] == flatten(b)[1]


def _freezing(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def initialize_and_freeze(self: Value, *args: Any, **kwargs: Any) -> None:
        if type(self).__init__ is not initialize_and_freeze:  # a subclass is still at work
            return initialize(self, *args, **kwargs)
        self._marked = set()
        initialize(self, *args, **kwargs)
        self._freeze()
        object.__delattr__(self, "_marked")
        return self.check_settings()

    return initialize_and_freeze


def map_layers(function: Callable[[Any], Any], model: Any, kind: Any) -> Any:
    """A copy of `model` with `function` applied to each outermost layer of the given kind."""
    return structure.map_leaves(
        lambda part: function(part) if isinstance(part, kind) else part,
        model,
        is_leaf=lambda part: isinstance(part, kind),
    )


def layers_in(model: Any) -> list[Any]:
    """Every layer inside `model`, outermost first."""
    parts = flatten(model, is_leaf=_is_layer)[0]
    return [
        layer
        for part in parts
        if isinstance(part, Value)
        for layer in (part, *layers_in(list(vars(part).values())))
    ]


def time_axis(model: Any) -> int:
    """0, or 1 for a model that is `batch_first`."""
    return int(any(getattr(layer, "batch_first", False) for layer in layers_in(model)))
