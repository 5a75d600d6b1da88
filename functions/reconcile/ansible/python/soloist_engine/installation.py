"""Which Ansible this is, found without loading its plugins."""

import os
import sys
from typing import Any

from . import settings
from .patches.versions import collection_version


def describe(fallback: str, config: Any = None) -> dict[str, Any]:
    """`fallback` holds Soloist's own collections. Pass Ansible's `ConfigManager` as `config` if one exists already."""
    from ansible.config.manager import ConfigManager, find_ini_config_file
    from ansible.release import __version__

    config = config or ConfigManager()

    def setting(name: str) -> Any:
        home = config.get_config_value("ANSIBLE_HOME")
        return config.get_config_value(name, variables={"ANSIBLE_HOME": home})

    roots = list(setting("COLLECTIONS_PATHS"))
    if setting("COLLECTIONS_SCAN_SYS_PATH"):
        roots += sys.path
    found = {
        "python": sys.executable,
        "core": __version__,
        "collections": _collections([*roots, fallback]),
        "rolesPath": [str(path) for path in setting("DEFAULT_ROLES_PATH")],
    }
    if config_file := find_ini_config_file():
        found["configFile"] = str(config_file)
    return {**found, "differences": settings.differences(config_file)}


def _collections(roots: list[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for root in roots:
        top = os.path.expanduser(root)
        if os.path.basename(top) != "ansible_collections":
            top = os.path.join(top, "ansible_collections")
        for namespace in _packages(top):
            for name in _packages(os.path.join(top, namespace)):
                if f"{namespace}.{name}" not in versions:
                    versions[f"{namespace}.{name}"] = collection_version(os.path.join(top, namespace, name))
    return dict(sorted(versions.items()))


def _packages(folder: str) -> list[str]:
    try:
        return [e.name for e in os.scandir(folder) if e.name.isidentifier() and e.name[0] != "_" and e.is_dir()]
    except OSError:
        return []
