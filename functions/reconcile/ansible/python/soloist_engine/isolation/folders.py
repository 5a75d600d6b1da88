"""The `folders` level: a run gets a copy of each private folder, and the image's links lead it there."""

import errno
import os
import shutil
import stat
from typing import Any

from . import image, landlock, seccomp

# Installed libraries make up most of an operator's files, and no run changes them. So they are linked, not copied.
_LIBRARY_HOMES = ("site-packages", "dist-packages", "node_modules")


def enter(plan: dict[str, Any], own_folder: str, secrets: list[dict[str, Any]], targets: list[str]) -> None:
    """`plan` names the `private` folders, and the `volumes` below them, by their real paths."""
    view = os.path.join(own_folder, "view")
    _Copier(plan, secrets, targets).lay_out(image.SHARED, view)
    image.hold(view)
    seccomp.pin(image.VIEW)
    for folder in plan["private"]:
        if not os.path.samefile(image.public(folder), view + image.public(folder)):
            raise OSError(errno.EINVAL, f"{image.public(folder)} no longer leads to the run's own folder")
    # Without this, a write through a link to a library, or by a real path, would reach every later run.
    landlock.confine(secrets, own_folder, read_only=[*plan["private"], image.SWITCH], writable=plan["volumes"])


class _Copier:
    def __init__(self, plan: dict[str, Any], secrets: list[dict[str, Any]], targets: list[str]) -> None:
        self._private: list[str] = plan["private"]
        self._volumes = set(plan["volumes"])
        self._hidden = {secret["path"] for secret in secrets}
        self._targets = targets

    def lay_out(self, folder: str, copy: str) -> None:
        """Recreates the folders above the private ones. Their other entries, such as /opt/tools, stay shared."""
        os.mkdir(copy)
        for entry in os.scandir(folder):
            target = os.path.join(copy, entry.name)
            if entry.path in self._private:
                self._copy_folder(entry.path, target)
            elif any(path.startswith(entry.path + "/") for path in self._private):
                self.lay_out(entry.path, target)
            else:
                os.symlink(entry.path, target)

    def _copy_folder(self, folder: str, copy: str) -> None:
        entries = list(os.scandir(folder))
        os.mkdir(copy)
        os.chmod(copy, stat.S_IMODE(os.stat(folder).st_mode) | stat.S_IRWXU)
        for entry in entries:
            target = os.path.join(copy, entry.name)
            try:
                self._copy(entry, target)
            except (PermissionError, FileNotFoundError):
                # We cannot read it. Through a link, the run gets the same error as it would from the original.
                os.symlink(entry.path, target)

    def _copy(self, entry: os.DirEntry[str], target: str) -> None:
        if entry.path in self._volumes or entry.path in self._hidden:
            os.symlink(entry.path, target)
        elif entry.is_symlink():
            os.symlink(image.public(os.readlink(entry.path)), target)
        elif entry.is_file():
            status = entry.stat()
            shutil.copyfile(entry.path, target)
            os.chmod(target, stat.S_IMODE(status.st_mode) & 0o777 | stat.S_IRUSR)
            # Python would compile a source file again if its time had changed.
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif entry.is_dir() and not self._is_library(entry.path):
            self._copy_folder(entry.path, target)
        else:
            os.symlink(entry.path, target)

    def _is_library(self, folder: str) -> bool:
        *_, grandparent, parent, name = folder.split("/")
        installed = name == ".git" or parent in _LIBRARY_HOMES or grandparent == "ansible_collections"
        # The collection that holds the operator's own role is copied, since a run may write there as in `roles`.
        return installed and not any(path.startswith(image.public(folder) + "/") for path in self._targets)
