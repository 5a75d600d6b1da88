"""Hides files under the `exclusive` level. Landlock only allows, so to hide a path is to allow all beside it."""

import os
import stat
import struct
from collections.abc import Iterator
from typing import Any

from . import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ_FILE, _REFER = 1 << 2, 1 << 13


def is_usable() -> bool:
    """Version 1 would refuse every rename from one folder to another, which Ansible needs."""
    try:
        return linux.AVAILABLE and linux.call("Landlock", "syscall", _CREATE_RULESET, None, 0, 1) >= 2
    except OSError:
        return False


def hide(secrets: list[dict[str, Any]], own_folder: str) -> None:
    handled = struct.pack("=Q", _READ_FILE | _REFER)
    ruleset = linux.call("creating a Landlock ruleset", "syscall", _CREATE_RULESET, handled, len(handled), 0)
    kept = [os.path.realpath(os.path.join(s["path"], name)) for s in secrets for name in s["keep"]]
    for path in [*_beside("/", {secret["path"] for secret in secrets}), *kept, own_folder]:
        _allow(ruleset, path)
    try:
        linux.call("applying Landlock", "syscall", _RESTRICT_SELF, ruleset, 0)
    except PermissionError:
        linux.forbid_new_privileges()
        linux.call("applying Landlock", "syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def mirror(folder: str, copy: str, hidden: set[str]) -> None:
    """Fills `copy` with links to what `folder` holds. New files are readable there, unlike beside a hidden one."""
    os.makedirs(copy, exist_ok=True)
    for path in _entries(folder):
        if path in hidden:
            continue
        if _holds(path, hidden):
            mirror(path, os.path.join(copy, os.path.basename(path)), hidden)
        else:
            os.symlink(path, os.path.join(copy, os.path.basename(path)))


def _beside(folder: str, hidden: set[str]) -> Iterator[str]:
    for path in _entries(folder):
        if path not in hidden:
            yield from _beside(path, hidden) if _holds(path, hidden) else [path]


def _holds(folder: str, paths: set[str]) -> bool:
    return any(path.startswith(folder + "/") for path in paths)


def _entries(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []


def _allow(ruleset: int, path: str) -> None:
    try:
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        mode = os.fstat(handle).st_mode
        if not stat.S_ISLNK(mode):
            rule = struct.pack("=Qi", _READ_FILE | (_REFER if stat.S_ISDIR(mode) else 0), handle)
            linux.call(f"allowing {path}", "syscall", _ADD_RULE, ruleset, 1, rule, 0)
    finally:
        os.close(handle)
