"""How we step into Ansible: by wrapping a function, never by replacing its code."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

Wrapper = Callable[..., Any]
_ABSENT = object()


def around(owner: Any, name: str) -> Callable[[Wrapper], Wrapper]:
    """Decorates a function that is called in place of `owner.name`, with the original as its first argument."""

    def install(wrapper: Wrapper) -> Wrapper:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)
        return wrapper

    return install


@contextlib.contextmanager
def replaced(owner: Any, **values: Any) -> Iterator[None]:
    """Sets attributes for a while."""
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
