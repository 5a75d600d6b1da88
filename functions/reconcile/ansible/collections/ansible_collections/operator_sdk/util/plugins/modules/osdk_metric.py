"""Creates or updates a Prometheus metric that the operator serves."""

from __future__ import annotations

import json
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    def metric(**operations: str) -> dict[str, Any]:
        return {"type": "dict", "options": {name: {"type": kind} for name, kind in operations.items()}}

    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "description": {"type": "str", "required": True},
            "address": {"type": "str", "default": "http://localhost:5050/metrics"},
            "counter": metric(increment="bool", add="float"),
            "gauge": metric(
                set="float",
                increment="bool",
                decrement="bool",
                add="float",
                subtract="float",
                set_to_current_time="bool",
            ),
            "histogram": metric(observe="float"),
            "summary": metric(observe="float"),
        }
    )
    body = {key: value for key, value in module.params.items() if key != "address" and value is not None}
    try:
        status, answer = post(module.params["address"], json.dumps(body))
    except (HTTPException, OSError, ValueError) as error:
        module.fail_json(msg=f"Cannot send the metric to its address: {error}")
    if status != 200:
        module.fail_json(msg=answer, status_code=status)
    module.exit_json(changed=True)


def post(address: str, body: str) -> tuple[int, str]:
    """Not through urllib, which would send a request for localhost to the pod's HTTP_PROXY."""
    url = urlsplit(address)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("it must look like http://localhost:5050/metrics")
    connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.hostname, url.port, timeout=30)
    try:
        target = f"{url.path}?{url.query}" if url.query else url.path
        connection.request("POST", target, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
    finally:
        connection.close()


if __name__ == "__main__":
    main()
