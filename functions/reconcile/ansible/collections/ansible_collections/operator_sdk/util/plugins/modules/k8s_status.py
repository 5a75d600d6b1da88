"""Writes an object's status: merged into what is there, or with `replace` in its place."""

from __future__ import annotations

import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.operator_sdk.util.plugins.module_utils.cluster import (
    ApiError,
    Cluster,
    Json,
    connection_options,
    path_of,
    run_with_cluster,
)

ATTEMPTS = 5
TIMESTAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[-+]\d\d:\d\d)"


def main() -> None:
    condition = {
        "type": {"type": "str", "required": True},
        "status": {"type": "str", "required": True, "choices": ["True", "False", "Unknown"]},
        **{key: {"type": "str"} for key in ("reason", "message", "lastHeartbeatTime", "lastTransitionTime")},
    }
    options = {
        "api_version": {"type": "str", "default": "v1", "aliases": ["api", "version"]},
        "kind": {"type": "str", "required": True},
        "name": {"type": "str", "required": True},
        "namespace": {"type": "str"},
        "status": {"type": "dict"},
        "conditions": {"type": "list", "elements": "dict", "options": condition},
        "replace": {"type": "bool", "default": False, "aliases": ["force"]},
        "replace_lists": {"type": "bool", "default": False},
    }
    run_with_cluster(AnsibleModule(argument_spec={**connection_options(), **options}), set_status)


def set_status(module: AnsibleModule, cluster: Cluster) -> Json:
    wanted = wanted_status(module)
    path = locate(module, cluster)
    attempt = 1
    while True:
        try:
            return write(cluster, path, wanted, module.params)
        except ApiError as error:
            # Someone wrote between our read and our write, so the merge is done again on what they left.
            if error.status != 409 or attempt == ATTEMPTS:
                raise
            attempt += 1


def wanted_status(module: AnsibleModule) -> Json:
    status = dict(module.params["status"] or {})
    given = module.params["conditions"] or []
    conditions = [{key: value for key, value in item.items() if value is not None} for item in given]
    for problem in filter(None, map(problem_in, conditions)):
        module.fail_json(msg=f"Invalid condition: {problem}", error=problem)
    if conditions and status.get("conditions"):
        module.fail_json(msg="Give conditions either under 'status' or as 'conditions', not both")
    return {**status, "conditions": conditions} if conditions else status


def problem_in(condition: Json) -> str | None:
    if not condition["type"]:
        return "'type' is empty"
    if not re.fullmatch(r"[A-Za-z0-9]*", condition.get("reason", "")):
        return f"'reason' must be one CamelCase word, not {condition['reason']!r}"
    for key in ("lastHeartbeatTime", "lastTransitionTime"):
        if condition.get(key) and not re.match(f"{TIMESTAMP}$", condition[key]):
            return f"'{key}' must be a time such as 2030-01-31T12:00:00Z, not {condition[key]!r}"
    return None


def locate(module: AnsibleModule, cluster: Cluster) -> str:
    api_version, kind, namespace, name = (module.params[key] for key in ("api_version", "kind", "namespace", "name"))
    resource = cluster.find(api_version, kind) or {}
    if not resource:
        module.fail_json(msg=f"The cluster has no {kind} in {api_version}; check 'kind' and 'api_version'")
    if not resource["hasStatus"]:
        module.fail_json(msg=f"{kind} has no status subresource; add 'subresources: {{status: {{}}}}' to its CRD")
    if not name or (resource["namespaced"] and not namespace):
        module.fail_json(msg=f"Give the {'namespace' if name else 'name'} of the {kind}")
    path: str = path_of(api_version, resource["name"], namespace if resource["namespaced"] else None, name)
    return path


def write(cluster: Cluster, path: str, wanted: Json, params: Json) -> Json:
    live = cluster.request("get", path)
    current = live["status"] = live.get("status") or {}
    if params["replace"]:
        if wanted == current:
            return {"changed": False, "result": live}
        return {"changed": True, "result": cluster.request("put", f"{path}/status", {**live, "status": wanted})}
    if wanted.get("conditions") and current.get("conditions"):
        wanted = {**wanted, "conditions": merge_conditions(current["conditions"], wanted["conditions"])}
    if holds(current, wanted, exact_lists=params["replace_lists"]):
        return {"changed": False, "result": live}
    patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "status": wanted}
    return {"changed": True, "result": cluster.request("patch", f"{path}/status", patch)}


def merge_conditions(current: list[Json], wanted: list[Json]) -> list[Json]:
    """A condition that differs only in `lastTransitionTime` stays as it is."""
    merged = list(current)
    for condition in wanted:
        at = next((at for at, old in enumerate(merged) if old.get("type") == condition.get("type")), None)
        if at is None:
            merged.append(condition)
        elif any(merged[at].get(key) != condition[key] for key in condition.keys() - {"lastTransitionTime"}):
            merged[at] = condition
    return merged


def holds(current: Any, wanted: Any, *, exact_lists: bool) -> bool:
    """Whether `current` already says all that `wanted` does. A list may hold more, unless `exact_lists`."""
    if isinstance(current, dict) and isinstance(wanted, dict):
        return all(holds(current.get(key), value, exact_lists=exact_lists) for key, value in wanted.items())
    if isinstance(current, list) and isinstance(wanted, list) and not exact_lists:
        return all(item in current for item in wanted)
    return bool(current == wanted)


if __name__ == "__main__":
    main()
