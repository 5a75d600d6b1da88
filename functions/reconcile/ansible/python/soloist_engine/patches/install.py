"""The only code that changes an attribute of someone else's module, class or object. It needs a row to do so."""

import contextlib
import enum
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .versions import core_version

Wrapper = Callable[..., Any]
_ABSENT = object()
_CORE = core_version()


class Versions(NamedTuple):
    """The first and the last ansible-core that get a patch, and the versions of the library that it changes."""

    oldest: tuple[int, int]
    newest: tuple[int, int]
    library: str = ""


class Row(NamedTuple):
    target: str
    shape: str
    versions: Versions
    why: str


class Installable(enum.Enum):
    """What can be done with a row. Where a method takes `on`, it patches that one object and not its class."""

    _value_: Row

    @property
    def applies(self) -> bool:
        return self._value_.versions.oldest <= _CORE <= self._value_.versions.newest

    @property
    def is_imported(self) -> bool:
        """Whether the target's module is loaded. Every method below would load it."""
        return self._value_.target.partition(":")[0] in sys.modules

    def around(self, wrapper: Wrapper, on: object = None) -> Wrapper:
        """Has `wrapper` called in place of the target, with the original function as its first argument."""
        owner, name = self._locate(on)
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)
        return wrapper

    def set(self, value: object, on: object = None) -> None:
        setattr(*self._locate(on), value)

    def replaced(self, value: object, on: object = None) -> contextlib.AbstractContextManager[None]:
        """Sets the target until the `with` block ends."""
        owner, name = self._locate(on)
        return _replaced(owner, {name: value})

    def container(self) -> Any:
        """The target itself, where it is a list or a dict that the caller changes in place."""
        return getattr(*self._locate(None))

    @functools.cached_property
    def _address(self) -> tuple[str, list[str], str]:
        if not self.applies:
            raise RuntimeError(f"the patch {self.name} is not meant for this version of ansible-core")
        module, _, path = self._value_.target.partition(":")
        *parents, name = path.split(".")
        return module, parents, name

    def _locate(self, on: object) -> tuple[Any, str]:
        module, parents, name = self._address
        if on is not None:
            return on, name
        return functools.reduce(getattr, parents, sys.modules.get(module) or importlib.import_module(module)), name


def own(owner: object, **values: object) -> contextlib.AbstractContextManager[None]:
    """Sets attributes of one of the engine's own objects until the `with` block ends. That is no patch."""
    if not type(owner).__module__.startswith("soloist_engine."):
        raise TypeError(f"a patch to {owner!r} needs a row in the table")
    return _replaced(owner, values)


@contextlib.contextmanager
def _replaced(owner: object, values: dict[str, object]) -> Iterator[None]:
    before = {name: vars(owner).get(name, _ABSENT) for name in values}
    for name, value in values.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, value)
