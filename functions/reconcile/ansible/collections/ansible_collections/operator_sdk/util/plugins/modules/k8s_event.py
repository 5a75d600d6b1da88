"""Creates a Kubernetes Event, or counts another occurrence of one."""

from __future__ import annotations

import time

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.operator_sdk.util.plugins.module_utils.cluster import (
    Cluster,
    Json,
    connection_options,
    path_of,
    run_with_cluster,
)


def main() -> None:
    def required(*keys: str) -> Json:
        return {key: {"type": "str", "required": True} for key in keys}

    options = {
        **required("name", "namespace", "message", "reason"),
        "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
        # Accepted for tasks that give it; an Event has no list that the ways of merging would treat differently.
        "merge_type": {"type": "list", "elements": "str", "choices": ["json", "merge", "strategic-merge"]},
        "reportingComponent": {"type": "str"},
        "type": {"type": "str", "choices": ["Normal", "Warning"]},
        "appendTimestamp": {"type": "bool"},
        "source": {"type": "dict", "options": required("component")},
        "involvedObject": {"type": "dict", "options": required("apiVersion", "kind", "name", "namespace")},
    }
    run_with_cluster(AnsibleModule(argument_spec={**connection_options(), **options}), report)


def report(module: AnsibleModule, cluster: Cluster) -> Json:
    params = module.params
    namespace = params["namespace"]
    name = f"{params['name']}.{time.time_ns():x}" if params["appendTimestamp"] else params["name"]
    if not name or not namespace:
        module.fail_json(msg="An Event needs a name and a namespace; for a cluster-scoped object use 'default'")
    path = path_of("v1", "events", namespace, name)
    prior = None if params["appendTimestamp"] else cluster.get(path)
    if params["state"] == "absent":
        return {"changed": bool(prior), "result": cluster.request("delete", path) if prior else {}}

    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    series = prior if prior and prior.get("reason") == params["reason"] else {}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": namespace},
        **{key: params[key] for key in ("message", "reason", "reportingComponent", "source", "type")},
        # The API server wants an Event in the namespace of its object, even when there is none.
        "involvedObject": reference(cluster, params["involvedObject"]) or {"namespace": namespace},
        "count": series.get("count", 0) + 1,
        "firstTimestamp": series.get("firstTimestamp") or now,
        "lastTimestamp": now,
    }
    if prior:
        return {"changed": True, "result": cluster.request("patch", path, event)}
    return {"changed": True, "result": cluster.request("post", path_of("v1", "events", namespace), event)}


def reference(cluster: Cluster, involved: Json | None) -> Json | None:
    """With the object's UID where it exists, without which `kubectl describe` does not show the Event."""
    resource = involved and cluster.find(involved["apiVersion"], involved["kind"])
    if not involved or not resource or not involved["name"]:
        return involved
    namespace = involved["namespace"] if resource["namespaced"] else None
    live = cluster.get(path_of(involved["apiVersion"], resource["name"], namespace, involved["name"]))
    return {**involved, **{key: live["metadata"][key] for key in ("uid", "resourceVersion")}} if live else involved


if __name__ == "__main__":
    main()
