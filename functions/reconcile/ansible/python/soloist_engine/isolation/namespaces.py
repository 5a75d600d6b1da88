"""The `namespaces` level: private folders and processes, and mounts that cover what a run may not read."""

import os
import re
import stat
from collections import deque
from typing import Any

from . import linux

# DAC_READ_SEARCH, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, MKNOD, PERFMON, BPF: each could read what we cover.
_UNMASKING_CAPABILITIES = (2, 16, 17, 19, 21, 27, 38, 39)
_MOST_FOLDERS_SURVEYED = 400


def survey(private: list[str], cwd: str) -> list[str]:
    """Folders that we may write to, or below, but whose owner a user namespace cannot map.

    An overlay fails to copy those up, so each run creates them in its upper layer beforehand.
    """
    writable: list[str] = []
    queue = deque([cwd, *private])
    while queue and len(writable) < _MOST_FOLDERS_SURVEYED:
        folder = queue.popleft()
        if os.access(folder, os.W_OK):
            writable.append(folder)
            try:
                queue.extend(e.path for e in os.scandir(folder) if e.is_dir(follow_symlinks=False))
            except OSError:
                continue
    return sorted({path for folder in writable for path in _lineage(folder) if _is_foreign(path)})


def _lineage(path: str) -> list[str]:
    return [] if path == "/" else [*_lineage(os.path.dirname(path)), path]


def _is_foreign(path: str) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def unshare(own_processes: bool) -> bool:
    """Tells whether a user namespace was needed. With `own_processes`, the caller's next child is a new process 1."""
    flags = linux.CLONE_NEWNS | (linux.CLONE_NEWPID if own_processes else 0)
    uid, gid = os.geteuid(), os.getegid()
    if uid == 0:
        try:
            # In a user namespace root would lose its rights over other users' files.
            linux.call("creating namespaces", "unshare", flags)
            return False
        except PermissionError:
            pass
    linux.call("creating a user namespace", "unshare", flags | linux.CLONE_NEWUSER)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return True


def make_private(folders: list[str], scratch: str, foreign: list[str], in_user_namespace: bool) -> None:
    linux.mount("none", "/", flags=linux.MS_REC | linux.MS_SLAVE)
    if os.getpid() == 1:
        linux.mount("proc", "/proc", "proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC)
    points = [point for point in _mount_points() if not point.startswith(scratch)]
    linux.mount("tmpfs", scratch, "tmpfs", options="mode=0700")
    # The overlays may cover the scratch folder, so it is reached through a descriptor.
    layers = os.open(scratch, os.O_PATH)
    for index, folder in enumerate(folders):
        volumes = _outermost([point for point in points if point.startswith(folder + "/")])
        if volumes and in_user_namespace:
            raise OSError(f"{folder} holds the mount {volumes[0]}, and only root can lay an overlay on that")
        handles = {volume: os.open(volume, os.O_PATH) for volume in volumes if os.path.exists(volume)}
        _overlay(folder, f"/proc/self/fd/{layers}/{index}", foreign if in_user_namespace else None)
        for volume, handle in handles.items():
            linux.mount(f"/proc/self/fd/{handle}", volume, flags=linux.MS_BIND | linux.MS_REC)
            os.close(handle)
    os.close(layers)


def _overlay(folder: str, layer: str, foreign: list[str] | None) -> None:
    upper, work = f"{layer}-upper", f"{layer}-work"
    os.mkdir(work)
    for path in [folder, *(path for path in foreign or [] if path.startswith(folder + "/"))]:
        copy = upper + path[len(folder) :]
        try:
            status = os.stat(path)
            os.makedirs(copy, exist_ok=True)
        except OSError:
            continue
        os.chmod(copy, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
        if foreign is None:
            os.chown(copy, status.st_uid, status.st_gid)
    lower = os.open(folder, os.O_PATH)
    options = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work}"
    linux.mount("overlay", folder, "overlay", options=options + ("" if foreign is None else ",userxattr"))
    os.close(lower)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split()[4] for line in table]
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), point)) for point in escaped]


def _outermost(paths: list[str]) -> list[str]:
    return sorted({path for path in paths if not any(path.startswith(other + "/") for other in paths)})


def hide(secrets: list[dict[str, Any]]) -> None:
    """Covers each path, then gives up the right to uncover it. A folder keeps copies of the files named in `keep`."""
    for secret in sorted(secrets, key=lambda secret: len(secret["path"])):
        path = secret["path"]
        if os.path.isdir(path):
            kept = {name: _read(os.path.join(path, name)) for name in secret["keep"]}
            linux.mount("tmpfs", path, "tmpfs", options="mode=0755")
            for name, content in kept.items():
                if content is not None:
                    with open(os.path.join(path, name), "wb") as file:
                        file.write(content)
        elif os.path.exists(path):
            linux.mount("/dev/null", path, flags=linux.MS_BIND)
    linux.drop_capabilities(_UNMASKING_CAPABILITIES if os.geteuid() == 0 else range(64))


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
