"""Spares Ansible work that it would repeat for every task, with the same result. Knows ansible-core 2.17 to 2.20."""

import inspect
import operator
import sys
from collections import deque
from collections.abc import Iterator
from types import FrameType, SimpleNamespace
from typing import Any

from ansible.plugins.loader import Jinja2Loader, PluginLoader
from ansible.vars import manager

from ..hooks import around
from . import known


def install() -> None:
    _remember_facts("clean_facts", dict)
    _remember_facts("namespace_facts", lambda result: {"ansible_facts": dict(result["ansible_facts"])})
    _remember_jinja_own_filters()
    _remember_plugins_without_options()
    if known.TAGGED:
        from ansible.module_utils._internal import _stack

        _stack._inspect = SimpleNamespace(**{**vars(inspect), "stack": _frames})
    else:
        _remember_facts("wrap_var", dict)


def _remember_facts(function: str, lend: Any) -> None:
    """Each task's variables start from a cleaned deep copy of all facts, which change only by being replaced."""
    recent: deque[tuple[list[str], list[Any], Any]] = deque(maxlen=4)

    @around(manager, function)
    def remembered(original: Any, facts: Any) -> Any:
        if not isinstance(facts, dict) or not facts:
            return original(facts)
        names, values = list(facts), list(facts.values())
        for seen_names, seen_values, result in recent:
            if names == seen_names and all(map(operator.is_, values, seen_values)):
                return lend(result)
        recent.append((names, values, result := original(facts)))
        return lend(result)


def _remember_jinja_own_filters() -> None:
    """Before Ansible falls back on a filter of Jinja's, it searches all of its own files for that name."""
    missing: dict[tuple[Any, ...], Any] = {}

    @around(Jinja2Loader, "get_with_context")
    def get(original: Any, loader: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        key = (loader.subdir, name, len(loader._extra_dirs))
        found = missing.get(key) or original(loader, name, *args, **kwargs)
        if found.object is None and "." not in name:
            missing[key] = found
        return found


def _remember_plugins_without_options() -> None:
    """Ansible parses a plugin's documentation until it has found options there: for some, at every use."""
    without: set[tuple[str, str]] = set()

    @around(PluginLoader, "_load_config_defs")
    def load(original: Any, loader: Any, name: str, module: Any, path: str) -> None:
        if (name, path) in without:
            return
        original(loader, name, module, path)
        text = getattr(module, "DOCUMENTATION", "")
        if known.collection_of(path) and "options:" not in text and "extends_documentation_fragment" not in text:
            without.add((name, path))


def _frames() -> Iterator[inspect.FrameInfo]:
    """For each warning Ansible asks who called. `inspect.stack` would read the source of every frame to tell."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield inspect.FrameInfo(frame, frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, None, None)
        frame = frame.f_back
