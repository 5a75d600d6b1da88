"""In Soloist's image, /tmp, /var/tmp and /opt are links that can lead through one open descriptor.

The folder that a process holds open there is its "view". So the same path leads each run to its own files.
"""

import os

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
        # `public` must try it first: if the work folder is in /tmp, a run's view lies inside the shared one.
        _views.insert(0, view)


def public(path: str) -> str:
    """The name by which a file of a view is known to every run, such as /opt/ansible/roles."""
    for view in _views:
        if path.startswith(view + "/"):
            return path[len(view) :]
    return path
