"""Reads a collection's meta/runtime.yml from the parser's events. Ansible's own file has ten thousand lines."""

import contextlib
from typing import Any

import yaml

from ..patches.table import Patch


class _Unusual(Exception):
    """The file is not one document of maps, lists and scalars, without anchors and tags."""


def install() -> None:
    # Older versions of Ansible read numbers, dates and truth values here. Newer ones read only strings.
    typed = Patch.ROUTING_FILE.container()("a: 1", None) == {"a": 1}

    @Patch.ROUTING_FILE.around
    def parse(original: Any, text: bytes | str, content_id: object) -> Any:
        # Ansible reads the file again if we cannot, so its error is the one that is reported.
        with contextlib.suppress(Exception):
            return _read(text, typed)
        return original(text, content_id)


def _read(text: bytes | str, typed: bool) -> dict[str, Any]:
    """What PyYAML's SafeLoader gives if `typed`, and else its BaseLoader."""
    next_event = yaml.CBaseLoader(text).get_event
    # Each open list or map is a flat list of its items, or of its keys and values in turn.
    items: list[Any] = []
    outer: list[list[Any]] = []
    while event := next_event():
        kind = type(event)
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise _Unusual
        if kind is yaml.ScalarEvent:
            items.append(_plain(event.value) if typed and event.implicit[0] else event.value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            outer.append(items)
            items = []
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = dict(zip(items[::2], items[1::2], strict=True)) if kind is yaml.MappingEndEvent else items
            items = outer.pop()
            items.append(value)
    if len(items) != 1 or not isinstance(items[0], dict):
        raise _Unusual
    return items[0]


def _plain(text: str) -> Any:
    """A scalar without quotes. For a merge key this raises an error."""
    for _, pattern in yaml.SafeLoader.yaml_implicit_resolvers.get(text[:1], ()):
        if pattern.match(text):
            return yaml.safe_load(text)
    return text
