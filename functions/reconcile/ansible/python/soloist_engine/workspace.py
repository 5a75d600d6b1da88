"""The files and the environment of one run."""

import contextlib
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from typing import Any

from . import settings
from .channel import Channel
from .patches.table import Patch


@dataclass(frozen=True)
class Files:
    inventory: str
    project: str


def prepare(invocation: dict[str, Any], events: Channel) -> Files:
    folder = invocation["folder"]
    for name in ("tmp", "local", "remote", "project"):
        os.mkdir(os.path.join(folder, name), 0o700)
    for variable, name in settings.FOLDERS.items():
        os.environ[variable] = os.path.join(folder, name)
    Patch.TEMP_FOLDER.set(None)
    Patch.LOCAL_TEMP.set(os.environ["ANSIBLE_LOCAL_TEMP"])
    Patch.PERSISTENT_SOCKETS.set(os.environ["ANSIBLE_PERSISTENT_CONTROL_PATH_DIR"])

    kubeconfig = os.path.join(folder, "kubeconfig")
    with open(os.open(kubeconfig, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        file.write(invocation["kubeconfig"])
    os.environ["KUBECONFIG"] = os.environ["K8S_AUTH_KUBECONFIG"] = kubeconfig

    inventory = os.path.join(folder, "inventory")
    _write_inventory(inventory)
    _publish(os.path.join(inventory, "hosts"), invocation["inventoryPath"], events)
    return Files(inventory, os.path.join(folder, "project"))


def _write_inventory(folder: str) -> None:
    own = os.environ.get("ANSIBLE_INVENTORY")
    if own and os.path.isdir(own):
        shutil.copytree(own, folder)
        return
    os.mkdir(folder)
    if own:
        shutil.copy(own, os.path.join(folder, "hosts"))
        return
    with open(os.path.join(folder, "hosts"), "w") as file:
        file.write(f"localhost ansible_connection=local ansible_python_interpreter={shlex.quote(sys.executable)}\n")


def _publish(source: str, path: str, events: Channel) -> None:
    """Puts a copy where `inventory_file` points, if that shared path is free. Ansible itself reads the private one."""
    missing = []
    folder = os.path.dirname(path)
    while folder and not os.path.exists(folder):
        missing.append(folder)
        folder = os.path.dirname(folder)
    with contextlib.suppress(OSError), open(source, "rb") as original:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
            events.send({"type": "published", "folders": len(missing)})
            shutil.copyfileobj(original, copy)
