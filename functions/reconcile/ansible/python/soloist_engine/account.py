"""A cluster may run the operator under any uid, and the image then has no account for it."""

import getpass
import os
import pwd


def ensure_name() -> None:
    """Ansible asks for the user's name as it is imported, and does not expect the error that Python 3.13 raises."""
    try:
        getpass.getuser()
    except (KeyError, OSError):
        os.environ["USER"] = "soloist"


def is_known() -> bool:
    """Whether `~NAME` means anything for the user's name."""
    try:
        pwd.getpwnam(getpass.getuser())
    except KeyError:
        return False
    return True
