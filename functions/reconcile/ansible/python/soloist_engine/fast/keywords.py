"""Reads a task's keywords quickly. For each one, Ansible asks every block, include and role around it, and the play."""

from typing import Any

from ansible.playbook.attribute import Attribute, FieldAttribute
from ansible.playbook.block import Block
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.utils.sentinel import Sentinel

from ..patches.table import Patch

_HEIRS = frozenset((Block, Task, TaskInclude, IncludeRole))


def install() -> None:
    """These run a hundred thousand times in a run, so they take the place of Ansible's methods with no wrapper."""
    fields = [field for kind in _HEIRS for field in kind.fattributes.values()]
    slots = {field.name: f"_{field.name}" for field in fields}
    # Such a keyword, as `when` or `tags`, adds its value to those around it.
    joined = {field.name for field in fields if getattr(field, "extend", False)}
    inherited, stored = Patch.READ_KEYWORD.container(), Patch.WRITE_KEYWORD.container()

    def read(field: FieldAttribute, heir: Any, kind: Any = None) -> Any:
        if type(heir) not in _HEIRS:
            return inherited(field, heir, kind)
        own, slot = heir.__dict__, slots[field.name]
        value = own.get(slot, Sentinel)
        is_settled = own.get("_squashed") or own.get("_finalized")
        if not is_settled and (field.name in joined or (value is Sentinel and _is_set_around(heir, slot))):
            return inherited(field, heir, kind)
        if value is not Sentinel:
            return value
        return field.default() if callable(field.default) else field.default

    def write(field: Attribute, heir: Any, value: Any) -> None:
        if field.alias is None and type(heir) in _HEIRS:
            heir.__dict__[slots[field.name]] = value
        else:
            stored(field, heir, value)

    Patch.READ_KEYWORD.set(read)
    Patch.WRITE_KEYWORD.set(write)


def _is_set_around(heir: Any, slot: str) -> bool:
    """Looks in more places than Ansible does. If the keyword is in any, Ansible's own rules decide."""
    while heir is not None:
        own = heir.__dict__
        if own.get(slot, Sentinel) is not Sentinel:
            return True
        # Only a block asks its role and its play.
        if "_dep_chain" in own or "_play" in own:
            for other in (own.get("_role"), own.get("_play"), *(own.get("_dep_chain") or ())):
                if getattr(other, slot, Sentinel) is not Sentinel:
                    return True
        heir = own.get("_parent")
    return False
