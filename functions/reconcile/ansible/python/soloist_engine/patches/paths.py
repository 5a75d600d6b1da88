"""Gives files the names that a playbook expects, wherever a run really keeps them."""

import os
from typing import Any

from ..isolation import image
from .table import Patch


def use_public_names() -> None:
    """In the image, /opt and /tmp are links, and Ansible resolves links in `playbook_dir`, `role_path` and settings.

    A path that the warm parent resolved would lead every run to the shared folders. A path that a run resolved would
    differ from one run to the next, and so would every template and message that names it.
    """

    def resolve(original: Any, *args: Any, **kwargs: Any) -> Any:
        path = original(*args, **kwargs)
        return os.fsencode(image.public(os.fsdecode(path))) if isinstance(path, bytes) else image.public(path)

    for patch in (Patch.GETCWD, Patch.GETCWDB, Patch.REALPATH):
        patch.around(resolve)


def expand_tilde_to_home() -> None:
    @Patch.EXPAND_USER.around
    def expand(original: Any, action: Any, path: str, *args: Any, **kwargs: Any) -> Any:
        if path.partition("/")[0] == "~" and action._connection.transport == "local" and not action._connection.become:
            return os.environ["HOME"] + path[1:]
        return original(action, path, *args, **kwargs)
