"""Calls known modules in this process, inside Ansible's own `_execute_module`."""

import json
import os
import shutil
import stat
import sys
import tempfile
from typing import Any

from ansible.executor import module_common

from ..patches.table import Patch
from ..patches.versions import TAGGED
from . import environment, known, module_process
from .tasks import Tasks


class _NotSure(Exception):
    """Raised before the module has begun, so that Ansible can still run it. It says why."""


class Modules:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        Patch.EXECUTE_MODULE.around(self._execute)
        Patch.MAKE_TEMP.around(self._make_temp)
        Patch.REMOVE_TEMP.around(self._remove_temp)
        Patch.CHMOD.around(self._chmod)

    def _is_here(self, action: Any) -> bool:
        connection = action._connection
        return bool(self._tasks.inline and known.collection_of(connection._original_path) and not connection.become)

    def _execute(self, original: Any, action: Any, *args: Any, **kwargs: Any) -> Any:
        why = "its module runs in the background, or over another connection"
        if self._is_here(action) and not kwargs.get("wrap_async") and not action._task.async_val:
            call = _Call(action)
            try:
                with (
                    Patch.PIPELINING.replaced(lambda *_, **__: True, on=action),
                    Patch.CONFIGURE_MODULE.replaced(call.configure, on=action),
                    Patch.EXECUTE_COMMAND.replaced(call.execute, on=action),
                ):
                    return original(action, *args, **kwargs)
            except (_NotSure, environment.NeedsNewProcess) as doubt:
                why = str(doubt)
        if self._tasks.inline:
            self._tasks.inline.note_stock(why)
        return original(action, *args, **kwargs)

    def _make_temp(self, original: Any, action: Any, *args: Any, **kwargs: Any) -> Any:
        root = self._is_here(action) and action.get_shell_option("remote_tmp")
        if not root or not os.path.isabs(root) or not os.access(root, os.W_OK):
            return original(action, *args, **kwargs)
        action._connection.cwd = os.fsencode(action._loader.get_basedir())
        action._cleanup_remote_tmp = True
        action._connection._shell.tmpdir = tempfile.mkdtemp(prefix="ansible-tmp-", dir=root) + "/"
        return action._connection._shell.tmpdir

    def _remove_temp(self, original: Any, action: Any, tmp_path: str | None, force: bool = False) -> None:
        shell = action._connection._shell
        path = tmp_path or shell.tmpdir
        if not path or not self._is_here(action):
            original(action, tmp_path, force)
        elif force or action._should_remove_tmp_path(path):
            shutil.rmtree(path, ignore_errors=True)
            shell.tmpdir = None

    def _chmod(self, original: Any, action: Any, paths: list[str], mode: str, *args: Any, **kwargs: Any) -> Any:
        bits = {"u+x": stat.S_IXUSR, "u+rwx": stat.S_IRWXU}.get(mode)
        if not bits or not self._is_here(action) or not all(map(os.path.exists, paths)):
            return original(action, paths, mode, *args, **kwargs)
        for path in paths:
            os.chmod(path, os.stat(path).st_mode | bits)
        return {"rc": 0, "stdout": "", "stderr": ""}


class _Call:
    """Stands in for the two steps that pack a module and spawn it."""

    def __init__(self, action: Any) -> None:
        self._action = action
        self._path = ""
        self._arguments = b""
        self._environment: dict[str, str] = {}

    def configure(self, module_name: str, module_args: dict[str, Any], task_vars: dict[str, Any]) -> Any:
        action = self._action
        found = action._shared_loader_obj.module_loader.find_plugin_with_context(
            module_name, "", ignore_deprecated=True, collection_list=action._task.collections
        )
        self._path = found.plugin_resolved_path if found.resolved else ""
        if not self._path or not known.is_module(self._path):
            raise _NotSure(f"the fast path does not know the module {module_name}")
        self._environment = environment.of_task(action)
        # The facts would show the order of the variables, which is the shell's.
        if self._environment and os.path.basename(self._path) == "setup.py":
            raise _NotSure("it gathers facts with an environment")
        delegate = action._task.delegate_to
        try:
            self._check_interpreter(task_vars["ansible_delegated_vars"][delegate] if delegate else task_vars)
            self._arguments = _encode({"ANSIBLE_MODULE_ARGS": module_args})
            module_process.prepare(self._path)
        except _NotSure:
            raise
        except Exception as error:
            raise _NotSure(f"its module could not be prepared ({type(error).__name__})") from error
        shebang = f"#!{sys.executable}"
        if not TAGGED:
            return "new", shebang, b"", self._path
        built = module_common._BuiltModule(
            b_module_data=b"", module_style="new", shebang=shebang, serialization_profile=module_process.PROFILE
        )
        return built, self._path

    def _check_interpreter(self, variables: dict[str, Any]) -> None:
        chosen = variables.get("ansible_python_interpreter")
        if chosen != sys.executable:
            chosen = module_common._get_shebang("/usr/bin/python", variables, self._action._templar)[1]
        # The folder counts too: a virtual environment's Python links to the same file, but has other packages.
        if os.path.dirname(chosen) != os.path.dirname(sys.executable) or not os.path.samefile(chosen, sys.executable):
            raise _NotSure("it names another Python")

    def execute(self, *_: Any, **__: Any) -> dict[str, Any]:
        cwd = self._action._loader.get_basedir()
        code, out, err = module_process.run(self._path, self._arguments, cwd, self._environment)
        return {"rc": code, "stdout": out, "stderr": err}


def _encode(arguments: dict[str, Any]) -> bytes:
    from ansible.module_utils.common import json as codecs

    if TAGGED:
        encoder = codecs.get_module_encoder(module_process.PROFILE, codecs.Direction.CONTROLLER_TO_MODULE)
        return json.dumps(arguments, cls=encoder).encode()
    return json.dumps(arguments, cls=codecs.AnsibleJSONEncoder, vault_to_text=True).encode()
