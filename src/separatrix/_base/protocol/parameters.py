"""Settings as scikit-learn expects them: stored as given, read back by name, and cloned."""

import copy
import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Self, TypeVar, cast

from separatrix._base.protocol.equivalents import advice
from separatrix._base.results.stored import Stored

Model = TypeVar("Model")


class Parameterized(Stored):
    """An object whose ``__init__`` only stores each argument under its own name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("separatrix.") and "__init__" in vars(cls):
            cls.__init__ = _with_advice(cls, cls.__init__)  # type: ignore[method-assign]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings; with `deep`, also a wrapped model's, as ``estimator__C``."""
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep:
            for name, value in list(params.items()):
                if is_model(value):
                    params.update({f"{name}__{k}": v for k, v in value.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings, which take effect at the next `fit`."""
        known = list(self._defaults())
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in known:
                kind = type(self).__name__
                raise ValueError(
                    f"Invalid parameter {name!r} for {kind}. {advice(kind, name, known)}"
                )
            if inner:
                nested.setdefault(name, {})[inner] = value
            else:
                setattr(self, name, value)
        for name, inner_params in nested.items():
            if not is_model(getattr(self, name)):
                raise ValueError(f"{name} is {getattr(self, name)!r}, which has no settings.")
            getattr(self, name).set_params(**inner_params)
        return self

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    @classmethod
    def _fields(cls) -> set[str]:
        return super()._fields() | cls._defaults().keys()

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def _with_advice(kind: type[Parameterized], init: Callable[..., None]) -> Callable[..., None]:
    """Add to Python's error for an unknown keyword what to write instead."""

    @wraps(init)
    def checked(self: Parameterized, /, *arguments: Any, **settings: Any) -> None:
        known = kind._defaults()
        for name in settings:
            if name not in known:
                raise TypeError(
                    f"{kind.__name__} got an unexpected keyword argument {name!r}. "
                    f"{advice(kind.__name__, name, list(known))}"
                )
        init(self, *arguments, **settings)

    return checked


def is_model(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def clone(model: Model) -> Model:
    """Return an unfitted model with the same settings, whether ours or scikit-learn's."""
    if hasattr(model, "__sklearn_clone__"):
        return model.__sklearn_clone__()  # type: ignore[no-any-return]
    return clone_settings(model)


def clone_settings(model: Model) -> Model:
    params = cast(Parameterized, model).get_params(deep=False)
    return type(model)(
        **{name: clone(v) if is_model(v) else copy.deepcopy(v) for name, v in params.items()}
    )
