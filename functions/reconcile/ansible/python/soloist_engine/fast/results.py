"""Hurries through a task's result. Ansible walks it several times, and asks abstract classes about every value."""

from collections.abc import MutableMapping, MutableSequence
from typing import Any

from ..patches.table import Patch

_SCALARS = frozenset((str, int, float, bool, type(None)))
_MUTABLE = (MutableMapping, MutableSequence)


def install() -> None:
    hide, strip = Patch.HIDE_VALUES.container(), Patch.STRIP_KEYS.container()

    def copied(value: Any) -> Any:
        if type(value) is dict:
            return {key: item if type(item) in _SCALARS else copied(item) for key, item in value.items()}
        if type(value) is list:
            return [item if type(item) in _SCALARS else copied(item) for item in value]
        return hide(value, ())

    def remove_values(value: Any, no_log_strings: Any) -> Any:
        """With no text to hide, Ansible only copies."""
        try:
            return hide(value, no_log_strings) if no_log_strings else copied(value)
        except RecursionError:
            return hide(value, no_log_strings)

    def strip_internal_keys(dirty: Any, exceptions: Any = None) -> Any:
        if type(dirty) not in (dict, list) or (type(dirty) is dict and _has_internal_key(dirty)):
            return strip(dirty, exceptions)
        for item in dirty.values() if type(dirty) is dict else dirty:
            if type(item) in (dict, list) or (type(item) not in _SCALARS and isinstance(item, _MUTABLE)):
                strip_internal_keys(item, exceptions)
        return dirty

    Patch.HIDE_VALUES.set(remove_values)
    Patch.STRIP_KEYS.set(strip_internal_keys)


def _has_internal_key(keys: dict[Any, Any]) -> bool:
    for key in keys:  # noqa: SIM110  (A generator takes twice as long.)
        if isinstance(key, str) and key.startswith("_ansible_"):
            return True
    return False
