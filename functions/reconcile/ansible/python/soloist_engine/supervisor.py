"""Stands over one run, and ends all of its processes when the runner exits or Node hangs up."""

import os
from typing import Any

from . import processes, runner
from .channel import Channel
from .isolation import linux, namespaces
from .playbook import Ansible


def start(settings: dict[str, Any], ansible: Ansible) -> None:
    control, events, output = (
        Channel(settings["socket"], settings["ticket"], role) for role in ("control", "events", "output")
    )

    def run() -> None:
        control.close()
        os.setsid()
        linux.die_with_parent()
        runner.serve(settings, ansible, events, output)

    def supervise() -> None:
        pid = processes.fork(run)
        events.close()
        output.close()
        control.send({"ready": True})
        control.send({"exit": _outlive(pid, control)})

    def supervise_as_init() -> None:
        try:
            scratch = os.path.dirname(settings["socket"])
            namespaces.make_private(settings["private"], scratch, settings["foreign"], in_user_namespace)
        except OSError as error:
            control.send({"error": error.strerror or str(error)})
            return
        supervise()

    if settings["isolation"] != "namespaces":
        linux.adopt_orphans()
        supervise()
        return
    try:
        in_user_namespace = namespaces.unshare()
        processes.fork(supervise_as_init)
    except OSError as error:
        control.send({"error": error.strerror or str(error)})


def _outlive(runner_pid: int, control: Channel) -> int | None:
    watch = processes.ChildWatch()
    while (code := processes.reap().get(runner_pid)) is None:
        if watch.wait(control.socket.fileno()):
            processes.kill([runner_pid])
            break
    # The process group is all that can be found where there is no /proc.
    processes.kill([-runner_pid])
    processes.end_descendants()
    return code
