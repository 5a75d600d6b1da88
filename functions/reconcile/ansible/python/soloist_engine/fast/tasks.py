"""Chooses, task by task, between Ansible's forked worker and ours."""

import contextlib
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins import strategy as strategies
from ansible.plugins.loader import action_loader, lookup_loader

from ..patches.install import own
from ..patches.table import Patch
from ..patches.versions import TAGGED
from . import known, kubernetes_client
from .worker import InlineWorker, scratch_task

_INCLUDES = frozenset((*constants._ACTION_INCLUDE_TASKS, *constants._ACTION_INCLUDE_ROLE))
_LOCAL = ("local", "ansible.builtin.local", "ansible.legacy.local")


class Tasks:
    def __init__(self) -> None:
        self.inline: InlineWorker | None = None
        self.fast = 0
        Patch.QUEUE_TASK.around(self._queue)
        Patch.COPY_TASK.around(self._copy)
        Patch.FOREIGN_LOOKUP.around(self._get_lookup)
        Patch.FOREIGN_FILTER.around(self._get_filter)
        if not TAGGED:
            Patch.ALL_VARIABLES.around(self._get_variable)

    def _queue(self, original: Any, strategy: Any, *arguments: Any) -> None:
        host, task, task_vars, play_context = arguments
        if not (_is_alone(strategy) and _is_plain(host, task, task_vars, play_context) and _has_known_action(task)):
            original(strategy, *arguments)
            return
        worker = InlineWorker(strategy, *arguments)
        kubernetes_client.forget_defaults()
        with Patch.WORKER.replaced(lambda *_, **__: worker), own(self, inline=worker):
            original(strategy, *arguments)
        self.fast += worker.stayed_fast

    def _copy(self, original: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
        if self.inline and task._finalized and not args and not kwargs:
            return scratch_task(task)
        return original(task, *args, **kwargs)

    # In stock Ansible a plugin's state ends with the task, and other people's plugins may count on that.

    def _get_lookup(self, original: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        if self.inline:
            path = lookup_loader.find_plugin(
                name, ignore_deprecated=True, collection_list=kwargs.get("collection_list")
            )
            if path and not known.collection_of(path):
                self.inline.leave_process()
        return original(name, *args, **kwargs)

    def _get_filter(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        found = original(*args, **kwargs)
        if self.inline and found.object and not known.collection_of(found.object._original_path or ""):
            self.inline.leave_process()
        return found

    def _get_variable(self, original: Any, variables: Any, name: str) -> Any:
        # Every other variable reaches a template as a copy. This one lets it change the originals.
        if name == "vars" and self.inline:
            self.inline.leave_process()
        return original(variables, name)


def _is_alone(strategy: Any) -> bool:
    linear = type(strategy).__module__.endswith(".strategy.linear") and known.collection_of(strategy._original_path)
    return bool(linear) and len(strategy._hosts_cache) == 1 and strategy._pending_results == 0


def _is_plain(host: Any, task: Any, task_vars: dict[str, Any], play_context: Any) -> bool:
    if task.async_val or task.timeout or task.become or play_context.become or task_vars.get("ansible_become"):
        return False
    if task.delegate_to not in (None, host.name) or "ansible_shell_type" in task_vars:
        return False
    return (task_vars.get("ansible_connection") or task.connection) in _LOCAL


def _has_known_action(task: Any) -> bool:
    if task.action in _INCLUDES:
        return True
    if "{" in task.action:
        return False
    with contextlib.suppress(AnsibleError):
        routed = strategies.plugin_loader.module_loader.find_plugin_with_context(
            task.action, ignore_deprecated=True, collection_list=task.collections
        )
        name = (routed.resolved and routed.action_plugin) or task.action
        path = action_loader.find_plugin(name, ignore_deprecated=True, collection_list=task.collections)
        if not path and name.rpartition(".")[2].partition("_")[0] not in constants.NETWORK_GROUP_MODULES:
            path = action_loader.find_plugin("ansible.legacy.normal")
        return bool(path) and known.is_action(path)
    return False
