"""Keeps the Kubernetes client small, and safe to use for more than one task. Knows kubernetes.core 2.3 to 6.x."""

import importlib
import importlib.util
import os
import re
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import yaml

_POOL_MODULE = "ansible_collections.kubernetes.core.plugins.module_utils.k8s.client"
_PLAIN_IMPORT = re.compile(r"from (kubernetes\.client[\w.]*) import (\w+)")
_INERT = re.compile(r'\s*(#.*)?|from __future__ import \w+|__version__ = "(?P<version>[^"]+)"')


def load() -> None:
    """Imports the client, but each of its thousand generated classes only when it is asked for."""
    spec = importlib.util.find_spec("kubernetes")
    if not spec or not spec.origin or "kubernetes" in sys.modules:
        return
    names = ("kubernetes.client", "kubernetes.client.api", "kubernetes.client.models")
    root = os.path.dirname(os.path.dirname(spec.origin))
    packages = [_on_demand(name, os.path.join(root, *name.split("."), "__init__.py")) for name in names]
    client, api, models = packages
    if client and api and models:
        sys.modules.update({package.__name__: package for package in (client, api, models)})
        vars(client).update(api=api, models=models)
    kubernetes: Any = importlib.import_module("kubernetes")
    # The file would only save the next process its discovery, and this client serves the whole run.
    kubernetes.dynamic.discovery.Discoverer._write_cache = lambda _: None
    kube_config = kubernetes.config.kube_config
    kube_config.yaml = SimpleNamespace(**{**vars(yaml), "safe_load": _read_kubeconfig})
    os.register_at_fork(after_in_child=_forget_connections)


def _read_kubeconfig(source: Any) -> Any:
    """Every task reads it anew, and the client's YAML parser is written in Python."""
    return yaml.load(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _on_demand(name: str, path: str) -> ModuleType | None:
    """A stand-in for a package that does nothing but import names, or None if it does more."""
    spec = importlib.util.spec_from_file_location(name, path)
    if not spec or not os.path.exists(path):
        return None
    package = importlib.util.module_from_spec(spec)
    with open(path, encoding="utf-8") as file:
        lines = re.sub(r'(?s)""".*?"""', "", file.read(), count=1).splitlines()
    homes = {}
    for line in lines:
        if match := _PLAIN_IMPORT.fullmatch(line):
            homes[match[2]] = match[1]
        elif not (inert := _INERT.fullmatch(line)):
            return None
        elif inert["version"]:
            vars(package)["__version__"] = inert["version"]

    def find(attribute: str) -> Any:
        if attribute in homes:
            return getattr(importlib.import_module(homes[attribute]), attribute)
        if not attribute.startswith("__") and importlib.util.find_spec(f"{name}.{attribute}"):
            return importlib.import_module(f"{name}.{attribute}")
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    # `import *` from the real package also brings the submodules that it has imported.
    inner = {home[len(name) + 1 :].partition(".")[0] for home in homes.values() if home.startswith(f"{name}.")}
    public = [*homes, *sorted(inner)]
    vars(package).update(__getattr__=find, __dir__=lambda: [*vars(package), *public], __all__=public)
    return package


def forget_defaults() -> None:
    """Loading a kubeconfig makes it the default, whose credentials a task that names its own host would inherit."""
    if module := sys.modules.get("kubernetes.client.configuration"):
        module.Configuration._default = None


def _forget_connections() -> None:
    getattr(sys.modules.get(_POOL_MODULE), "_pool", {}).clear()
