"""How we step into Ansible: by wrapping a function, never by replacing its code."""

import functools
from collections.abc import Callable
from typing import Any

Wrapper = Callable[..., Any]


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
