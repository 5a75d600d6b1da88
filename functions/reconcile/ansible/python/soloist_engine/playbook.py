"""Runs `ansible-playbook` inside this process. Knows ansible-core 2.17 to 2.20."""

import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import ansible.cli  # First: it sets the process up as a controller.
from ansible import constants
from ansible.cli.playbook import PlaybookCLI
from ansible.inventory.data import InventoryData
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import _get_collection_name_from_path

from . import account, adjustments, variables
from .channel import Channel
from .fast import known
from .hooks import around
from .isolation import image
from .report import Report
from .workspace import Files

SETTINGS = constants.config


class Ansible:
    """Made in the warm parent; `run` is called once, in a child."""

    def __init__(self, fallback: str, fast: bool, targets: list[dict[str, str]]) -> None:
        init_plugin_loader([])
        AnsibleCollectionConfig.collection_finder._n_configured_paths.append(fallback)
        ansible.cli.init_plugin_loader = lambda *_: None
        self._program = shutil.which("ansible-playbook") or "ansible-playbook"
        self.stock_because = known.why_not() if fast else None
        self.chores: Iterator[None] = iter(())
        self._count_fast: Callable[[], int] = lambda: 0
        if fast and not self.stock_because:
            self._speed_up(targets)

    def _speed_up(self, targets: list[dict[str, str]]) -> None:
        # These import internals that another version of Ansible may lack.
        from .fast import repeats

        # First, since importing the rest raises warnings, which this makes cheap.
        repeats.install()
        from .fast import modules, preload, rehearsal, shipped, tasks

        preload.load()
        chooser = tasks.Tasks()
        modules.Modules(chooser)
        self._count_fast = lambda: chooser.fast
        self.chores = itertools.chain(rehearsal.prepare(), shipped.Shipped([*map(_public, targets)]).prepare())

    def run(
        self, invocation: dict[str, Any], files: Files, events: Channel, phases: dict[str, float]
    ) -> dict[str, Any]:
        began = time.monotonic()
        constants.DEFAULT_LOCAL_TMP = files.local_temp
        report = Report(events)
        report.attach()
        variables.supply(invocation["variables"])
        _show_inventory_at(files.inventory, os.path.dirname(invocation["inventoryPath"]), invocation["inventoryPath"])
        if invocation.get("metricsUrl") or invocation.get("skipWaits"):
            adjustments.install(invocation.get("metricsUrl"), bool(invocation.get("skipWaits")))
        if invocation.get("standInHome") or invocation.get("copies") or not account.is_known():
            _expand_tilde_to_home()
        target = _public(invocation["target"])
        playbook = target["path"] if target["type"] == "playbook" else _play_role(target["path"], files.project)
        verbosity = ["-" + "v" * invocation["verbosity"]] if invocation["verbosity"] > 0 else []
        sys.argv = [self._program, playbook, *invocation["args"], "-i", files.inventory, *verbosity]

        code, error = _execute(sys.argv)

        ended = time.monotonic()
        first_task = report.first_task_at or ended
        result = {
            "code": code,
            "failure": report.failure(error) if code else None,
            "stats": report.stats(),
            "requeueAfter": report.requeue_after,
            "paths": {"fast": self._count_fast(), "stock": report.tasks_run - self._count_fast()},
            "phases": {**phases, "load": (first_task - began) * 1000, "tasks": (ended - first_task) * 1000},
        }
        return {key: value for key, value in result.items() if value is not None}


def _public(target: dict[str, str]) -> dict[str, str]:
    return {**target, "path": image.public(target["path"])}


def _execute(arguments: list[str]) -> tuple[int, Exception | None]:
    errors: list[Exception] = []

    @around(PlaybookCLI, "run")
    def run(original: Any, cli: Any) -> Any:
        try:
            return original(cli)
        except Exception as error:
            errors.append(error)
            raise

    code: Any = 0
    try:
        PlaybookCLI.cli_executor(arguments)
    except SystemExit as stop:
        code = stop.code or 0
    return int(code) if isinstance(code, int) else 1, errors[0] if errors else None


def _play_role(path: str, project: str) -> str:
    parent, name = os.path.split(path.rstrip("/"))
    collection = _get_collection_name_from_path(path) if os.path.basename(parent) == "roles" else None
    if collection:
        name = f"{collection}.{name}"
    else:
        constants.DEFAULT_ROLES_PATH.insert(0, parent)
    # Without `gather_facts`, Ansible's own `gathering` setting decides.
    play = {"hosts": "localhost", "roles": [{"role": name}]}
    playbook = os.path.join(project, "main.json")
    with open(playbook, "w") as file:
        json.dump([play], file)
    return playbook


def _show_inventory_at(private: str, folder: str, hosts_file: str) -> None:
    @around(InventoryData, "set_variable")
    def set_variable(original: Any, inventory: Any, entity: str, varname: str, value: Any) -> None:
        if varname in ("inventory_file", "inventory_dir") and str(value).startswith(private):
            value = hosts_file if value == os.path.join(private, "hosts") else folder + value[len(private) :]
        original(inventory, entity, varname, value)


def _expand_tilde_to_home() -> None:
    """Actions take `~` from the user database, which knows neither a run's own HOME nor an arbitrary uid."""

    @around(ActionBase, "_remote_expand_user")
    def expand(original: Any, action: Any, path: str, *args: Any, **kwargs: Any) -> Any:
        if path.partition("/")[0] == "~" and action._connection.transport == "local" and not action._connection.become:
            return os.environ["HOME"] + path[1:]
        return original(action, path, *args, **kwargs)
