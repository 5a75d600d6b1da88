"""Parses the operator's own roles in the warm parent.

What is prepared is found again by its content, so a file that has changed since is simply read afresh.
"""

import contextlib
import glob
import os
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.parsing.dataloader import DataLoader

from ..patches.table import Patch
from ..patches.versions import TAGGED
from .templates import Templates

_MOST_BYTES = 1 << 20
_PARTS = ("tasks", "defaults", "vars", "meta", "handlers", "templates")
_CONDITIONS = ("when", "that", "until", "failed_when", "changed_when")


class Shipped:
    def __init__(self, targets: list[dict[str, str]]) -> None:
        self._targets = targets
        self._templates = Templates()
        self._parsed: dict[tuple[str, str, bool], Any] = {}
        Patch.LOAD_YAML.around(self._load)

    def prepare(self) -> Iterator[None]:
        """Works in small steps, so that a request to fork never waits for long."""
        budget = _MOST_BYTES
        for path in dict.fromkeys(_files(self._targets)):
            try:
                with open(path, encoding="utf-8", newline="") as file:
                    text = file.read(budget + 1)
            except (OSError, ValueError):
                continue
            # Vault objects are bound to a run's secrets when they are parsed.
            if len(text) > budget or "!vault" in text or "ANSIBLE_VAULT" in text or "__ansible_" in text:
                continue
            budget -= len(text)
            found = [(text, "file")] if "/templates/" in path else _templates_in(self._parse(path, text), "value")
            for source, kind in found:
                self._templates.prepare(source, kind)
                yield

    def _parse(self, path: str, text: str) -> Any:
        complaints: list[object] = []
        if TAGGED:
            from ansible.template import trust_as_template

            text = trust_as_template(text)
        note = lambda *args, **_: complaints.append(args)  # noqa: E731
        with contextlib.suppress(Exception), Patch.PARSER_WARNING.replaced(note), Patch.PARSER_NOTICE.replaced(note):
            data = DataLoader().load(text, path)
            # A run must hear the warning, so it has to parse that file itself.
            if not complaints:
                self._parsed[path, text, TAGGED] = data
            return data
        return None

    def _load(self, original: Any, loader: Any, data: Any, file_name: Any = None, **options: Any) -> Any:
        if file_name is None:
            return original(loader, data, **options)
        if isinstance(data, str) and not options.get("json_only"):
            # The caller may change the result, so it is given out only once.
            parsed = self._parsed.pop((file_name, data, _is_trusted(data)), None)
            if parsed is not None:
                return parsed
        return original(loader, data, file_name, **options)


def _is_trusted(text: str) -> bool:
    if not TAGGED:
        return False
    from ansible.template import is_trusted_as_template

    return bool(is_trusted_as_template(text))


def _files(targets: list[dict[str, str]]) -> Iterator[str]:
    """The playbooks, and the files of roles. Other files beside a playbook are left alone: they may be credentials."""
    playbooks = [target["path"] for target in targets if target["type"] == "playbook"]
    yield from playbooks
    roles = [target["path"] for target in targets if target["type"] == "role"]
    if playbooks:
        homes = [os.path.join(os.path.dirname(path), "roles") for path in playbooks] + constants.DEFAULT_ROLES_PATH
        roles += [role for home in homes for role in sorted(glob.glob(os.path.join(glob.escape(home), "*")))]
    for role in roles:
        for part in _PARTS:
            for folder, _, names in os.walk(os.path.join(role, part)):
                wanted = [name for name in sorted(names) if part == "templates" or name.endswith((".yml", ".yaml"))]
                yield from filter(os.path.isfile, (os.path.join(folder, name) for name in wanted))


def _templates_in(value: Any, kind: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        if "{{" in value or "{%" in value:
            yield value, "value"
        elif kind == "condition":
            yield value, kind
    elif isinstance(value, dict) and depth < 20:
        for key, item in value.items():
            yield from _templates_in(item, "condition" if key in _CONDITIONS else "value", depth + 1)
    elif isinstance(value, list) and depth < 20:
        for item in value:
            yield from _templates_in(item, kind, depth + 1)
