"""Finds the files that an operator's runs are likely to read, the likeliest first."""

import glob
import heapq
import os
import re
from collections.abc import Iterator
from typing import Any

from ansible import constants

_PARTS = ("meta", "tasks", "defaults", "vars", "handlers", "templates")
_INCLUDES = frozenset(constants._ACTION_ALL_PROPER_INCLUDE_IMPORT_ROLES)
_NESTS = ("pre_tasks", "tasks", "post_tasks", "handlers", "block", "rescue", "always")
_LAST = 1 << 30


class RoleFiles:
    """The playbooks, and the files of roles. Other files beside a playbook are left alone: they may be credentials."""

    def __init__(self, targets: list[dict[str, str]]) -> None:
        self._playbooks = list(dict.fromkeys(target["path"] for target in targets if target["type"] == "playbook"))
        roles = [target["path"].rstrip("/") for target in targets if target["type"] == "role"]
        beside = [os.path.join(os.path.dirname(path), "roles") for path in self._playbooks]
        self._homes = list(dict.fromkeys([*beside, *map(os.path.dirname, roles), *constants.DEFAULT_ROLES_PATH]))
        self._waiting = sorted((-1, role) for role in roles)
        self._rank = 0
        # A playbook may name further roles in files that we do not read.
        if self._playbooks:
            self._add("*", _LAST)

    def __iter__(self) -> Iterator[str]:
        yield from self._playbooks
        seen = set()
        while self._waiting:
            self._rank, role = heapq.heappop(self._waiting)
            if role not in seen:
                seen.add(role)
                yield from _files_of(role)

    def follow(self, parsed: Any) -> None:
        """Adds the roles that a file names. A template in a name, as in `{{ version }}/deploy`, fits any text."""
        for name in _roles_in(parsed):
            self._add("*".join(map(glob.escape, re.split(r"(?:{{.*?}})+", name))), max(self._rank, 0))

    def _add(self, pattern: str, rank: int) -> None:
        # One version of every role comes before a second version of any.
        found = [path for home in self._homes for path in sorted(glob.glob(os.path.join(glob.escape(home), pattern)))]
        for index, path in enumerate(found):
            heapq.heappush(self._waiting, (max(rank, index), os.path.normpath(path)))


def _files_of(role: str) -> Iterator[str]:
    for part in _PARTS:
        for folder, _, names in os.walk(os.path.join(role, part)):
            wanted = [name for name in sorted(names) if part == "templates" or name.endswith((".yml", ".yaml"))]
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in wanted))


def _roles_in(parsed: Any, depth: int = 0) -> Iterator[str]:
    for entry in parsed if isinstance(parsed, list) else [parsed]:
        for key, value in entry.items() if isinstance(entry, dict) and depth < 20 else ():
            if key in _NESTS:
                yield from _roles_in(value, depth + 1)
            elif key in _INCLUDES or key in ("roles", "dependencies"):
                for role in value if isinstance(value, list) else [value]:
                    name = role.get("role", role.get("name")) if isinstance(role, dict) else role
                    # Whatever a name leads to outside the folders of roles may be no role of the operator's.
                    if isinstance(name, str) and not os.path.isabs(name) and ".." not in name:
                        yield name
