"""Hurries through the values of variables, which Ansible walks again for every task and every template."""

import operator
from types import SimpleNamespace
from typing import Any

from ..patches.table import Patch
from .variable_copies import CONTAINERS

_GENERATION = 2000
_INERT = frozenset((bool, int, type(None)))


def install() -> None:
    if Patch.RENDER.applies:
        Patch.RENDER.around(_render)
    if Patch.VARS_TAG.applies:
        tags = _Tags(Patch.VARS_TAG.container().tag, Patch.FACT_TAG.container().tag)
        Patch.VARS_TAG.set(SimpleNamespace(tag=tags.of_variable))
        Patch.FACT_TAG.set(SimpleNamespace(tag=tags.of_fact))


def _render(original: Any, templar: Any, *args: Any, **options: Any) -> Any:
    """Copies dicts and lists as Ansible does, and hands it only what may be a template."""
    if options or len(args) != 1 or type(args[0]) not in CONTAINERS or not _has_usual_markers(templar.environment):
        return original(templar, *args, **options)

    def render(value: Any) -> Any:
        if isinstance(value, str):
            # A first line of `#jinja2:` may choose other markers.
            return original(templar, value) if "{" in value or str.startswith(value, "#") else value
        if type(value) not in CONTAINERS:
            return value if type(value) in _INERT else original(templar, value)
        if isinstance(value, dict):
            return {key: item if type(item) in _INERT else render(item) for key, item in value.items()}
        return [render(item) for item in value]

    return render(args[0])


def _has_usual_markers(environment: Any) -> bool:
    markers = (environment.block_start_string, environment.variable_start_string, environment.comment_start_string)
    return markers == ("{%", "{{", "{#")


class _Tags:
    """To mark a value as deprecated, Ansible copies its top level. An earlier copy serves while it still fits."""

    def __init__(self, tag_variable: Any, tag_fact: Any) -> None:
        self._tag_variable, self._tag_fact = tag_variable, tag_fact
        self._recent: dict[tuple[int, bool], tuple[Any, Any]] = {}
        self._older = self._recent

    def of_variable(self, value: Any) -> Any:
        return self._tagged(value, self._tag_variable, False)

    def of_fact(self, value: Any) -> Any:
        return self._tagged(value, self._tag_fact, True)

    def _tagged(self, value: Any, tag: Any, is_fact: bool) -> Any:
        # Ansible fills an empty dict that it has marked, so that one must be new.
        if not (isinstance(value, (str, int)) or (type(value) in CONTAINERS and value)):
            return tag(value)
        key = (id(value), is_fact)
        pair = self._recent.get(key) or self._older.get(key)
        if pair is None or not _fits(*pair):
            pair = (value, tag(value))
        # Two generations, so that values which no task has any more are let go.
        if len(self._recent) >= _GENERATION:
            self._older, self._recent = self._recent, {}
        self._recent[key] = pair
        return pair[1]


def _fits(value: Any, tagged: Any) -> bool:
    if isinstance(value, dict):
        return list(value) == list(tagged) and all(map(operator.is_, value.values(), tagged.values()))
    return not isinstance(value, list) or (len(value) == len(tagged) and all(map(operator.is_, value, tagged)))
