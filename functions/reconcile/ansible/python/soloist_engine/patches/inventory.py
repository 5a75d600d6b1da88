"""Loads the inventory so that plugins and playbooks find their resource in its paths, as on the Ansible Operator."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from ansible import constants

from ..isolation import landlock
from .table import Patch
from .variables import as_text

_BUILTIN_PLUGINS = {"host_list", "script", "auto", "yaml", "ini", "toml"}


class Inventory:
    """Ansible reads the folder `private`. `hosts_file` is where the Ansible Operator would have put the inventory."""

    def __init__(self, private: str, hosts_file: str, warn: Callable[[str], None]) -> None:
        self._private, self._hosts_file, self._warn = private, hosts_file, warn
        self._errors: list[str] = []
        Patch.INVENTORY_VARIABLE.around(self._set_variable)
        Patch.PARSE_SOURCE.around(self._parse_source)
        Patch.INVENTORY_PLUGINS.around(self._fetch_plugins)

    def _shown(self, text: str) -> str:
        if text == os.path.join(self._private, "hosts"):
            return self._hosts_file
        return text.replace(self._private, os.path.dirname(self._hosts_file))

    def _set_variable(self, original: Any, inventory: Any, entity: str, varname: str, value: Any) -> None:
        if varname in ("inventory_file", "inventory_dir") and str(value).startswith(self._private):
            # The path holds the resource's name, and the names of some kinds may contain braces.
            value = as_text(self._shown(str(value)))
        original(inventory, entity, varname, value)

    def _parse_source(self, original: Any, manager: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        if os.path.isdir(source):
            return original(manager, source, *args, **kwargs)
        self._errors.clear()
        with contextlib.nullcontext() if self._is_plain(source) else self._in_project():
            parsed = original(manager, source, *args, **kwargs)
        if not parsed:
            why = "\n".join(self._errors) or "No inventory plugin takes it."
            self._warn(self._shown(f"The inventory {source} did not load, so its hosts are missing. {why}"))
        return parsed

    def _fetch_plugins(self, original: Any, manager: Any) -> Any:
        def parse(proceed: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                return proceed(*args, **kwargs)
            except Exception as error:
                self._errors.append(f"The plugin {proceed.__self__._load_name} said: {error}")
                raise

        plugins = original(manager)
        for plugin in plugins:
            Patch.PARSE_INVENTORY.around(parse, on=plugin)
        return plugins

    def _is_plain(self, source: str) -> bool:
        """Whether Ansible's own plugins read the file that we generated. None of them looks at its surroundings."""
        generated = source.startswith(self._private) and not os.environ.get("ANSIBLE_INVENTORY")
        return generated and _BUILTIN_PLUGINS.issuperset(constants.INVENTORY_ENABLED)

    @contextlib.contextmanager
    def _in_project(self) -> Iterator[None]:
        """Enters a folder whose path ends as the Ansible Operator's working directory does.

        It and its parent hold links to what our working directory and its parent hold, so relative paths still work.
        """
        cwd = os.getcwd()
        resource = os.path.dirname(os.path.dirname(self._hosts_file))
        above = os.path.join(os.path.dirname(self._private), "cwd", resource.lstrip("/"))
        project = os.path.join(above, "project")
        if not os.path.exists(project):
            landlock.mirror(cwd, project, set())
            landlock.mirror(os.path.dirname(cwd), above, {os.path.join(os.path.dirname(cwd), "project")})
        os.chdir(project)
        try:
            yield
        finally:
            os.chdir(cwd)
