"""Remembers which file a name stands for in a known collection. Ansible asks the disk several times for every task."""

import sys
from typing import Any

from ansible.utils.collection_loader import AnsibleCollectionRef

from ..patches.table import Patch
from . import known


def install() -> None:
    answers: dict[tuple[Any, ...], tuple[Any, ...]] = {}

    @Patch.FIND_IN_COLLECTION.around
    def find(original: Any, loader: Any, fq_name: str, extension: str, plugin_load_context: Any, **options: Any) -> Any:
        context = plugin_load_context
        # The package is part of the key, since a collection beside the playbook may take the place of this one.
        package = sys.modules.get(".".join(["ansible_collections", *fq_name.split(".")[:2]]))
        key = (package, loader.subdir, fq_name, extension)
        if answer := answers.get(key):
            return context.nope(*answer) if len(answer) == 1 else context.resolve(*answer)
        found = original(loader, fq_name, extension, context, **options)
        if _is_known(package) and _is_routed_silently(loader, fq_name, extension):
            place = (found.plugin_resolved_name, found.plugin_resolved_path, found.plugin_resolved_collection)
            answers[key] = (*place, found.exit_reason, found.action_plugin) if found.resolved else (found.exit_reason,)
        return found


def _is_known(package: Any) -> bool:
    if getattr(package, "__name__", None) == "ansible_collections.ansible.builtin":
        return True
    return any(known.collection_of(f"{path}/plugins/") for path in getattr(package, "__path__", ()))


def _is_routed_silently(loader: Any, name: str, extension: str) -> bool:
    """A redirect or a deprecation is announced at every use, so Ansible must look those up itself."""
    kind = AnsibleCollectionRef.legacy_plugin_dir_to_plugin_type(loader.subdir)
    routing = loader._query_collection_routing_meta(AnsibleCollectionRef.from_fqcr(name, kind), kind, extension)
    return set(routing or ()) <= {"action_plugin"}
