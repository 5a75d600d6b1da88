"""Makes Ansible's copies of tasks and blocks cheap. Each include copies every task around it, with its parents."""

import copy
import functools
import inspect
from typing import Any

from ansible.playbook.attribute import Attribute
from ansible.utils.sentinel import Sentinel

from ..patches.table import Patch

_IMMUTABLE = (str, int, float, type(None))


def install() -> None:
    @Patch.COPY_KEYWORDS.around
    def copy_keywords(original: Any, source: Any) -> Any:
        kind: Any = type(source)
        slots = _slots(kind)
        if slots is None:
            return original(source)
        # Ansible's own code copies all that is no keyword. It gets a twin, since another thread may use the source.
        twin = object.__new__(kind)
        vars(twin).update(vars(source))
        Patch.KEYWORDS.set((), on=twin)
        duplicate = original(twin)
        values, into = vars(source), vars(duplicate)
        for read, written, alias in slots:
            value = values.get(read, Sentinel)
            if value is not Sentinel and not isinstance(value, _IMMUTABLE):
                value = copy.copy(value)
            into[written] = into[alias] = value
        return duplicate


@functools.cache
def _slots(kind: Any) -> list[tuple[str, str, str]] | None:
    """Where each keyword is read and where it is stored, or None for a class that does more than store it."""
    slots = []
    for name in kind.fattributes:
        field = inspect.getattr_static(kind, name, None)
        if getattr(type(field), "__set__", None) is not Attribute.__set__:
            return None
        slots.append((f"_{name}", f"_{field.name}", f"_{field.alias or field.name}"))
    return None if any(hasattr(kind, slot) for names in slots for slot in names) else slots
