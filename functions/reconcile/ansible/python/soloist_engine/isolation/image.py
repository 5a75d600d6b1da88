"""The links of Soloist's image, where /tmp, /var/tmp and /opt can lead through a descriptor to a run's own view."""

import os
from typing import Any

from ..hooks import around

# The real folders, laid out like the root: this is the view of every process outside a run.
SHARED = "/var/lib/soloist/shared"
SWITCH = "/var/lib/soloist/switch"
VIEW = 900

_views = [SHARED]


def has_links() -> bool:
    return os.path.isdir(SHARED)


def hold(view: str) -> None:
    """Makes `view` this process's view, and that of every program that it starts."""
    handle = os.open(view, os.O_PATH | os.O_DIRECTORY)
    os.dup2(handle, VIEW)
    os.close(handle)
    if view not in _views:
        # First, since a run's view lies inside the shared one when the work folder is in /tmp.
        _views.insert(0, view)


def public(path: str) -> str:
    """The name by which a file of a view is known to every run, such as /opt/ansible/roles."""
    for view in _views:
        if path.startswith(view + "/"):
            return path[len(view) :]
    return path


def use_public_names() -> None:
    """Ansible resolves links in `playbook_dir`, `role_path` and its settings.

    Resolved in the warm parent, those would lead a run to the shared folders. Resolved in a run, they would differ from
    one run to the next, and so would every template and message that names one.
    """

    def resolve(original: Any, *args: Any, **kwargs: Any) -> Any:
        path = original(*args, **kwargs)
        return os.fsencode(public(os.fsdecode(path))) if isinstance(path, bytes) else public(path)

    for owner, name in ((os, "getcwd"), (os, "getcwdb"), (os.path, "realpath")):
        around(owner, name)(resolve)
