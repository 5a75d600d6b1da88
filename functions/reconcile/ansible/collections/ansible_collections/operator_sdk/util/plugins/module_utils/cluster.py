"""The API server, as the modules of this collection reach it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

Json = dict[str, Any]


class ApiError(Exception):
    """The API server refused a request."""

    def __init__(self, status: int, reason: str, body: str) -> None:
        try:
            message = json.loads(body)["message"]
        except (ValueError, KeyError, TypeError):
            message = body
        super().__init__(f"{status} {reason}: {message}")
        self.status = status
        self.details = {"status": status, "reason": reason, "body": body}


def connection_options() -> Json:
    return {
        "kubeconfig": {"type": "path"},
        "context": {"type": "str"},
        "host": {"type": "str"},
        "api_key": {"type": "str", "no_log": True},
        "username": {"type": "str"},
        "password": {"type": "str", "no_log": True},
        "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
        "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
        "client_cert": {"type": "path", "aliases": ["cert_file"]},
        "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False},
        "proxy": {"type": "str"},
        "persist_config": {"type": "bool"},
    }


def run_with_cluster(module: AnsibleModule, action: Callable[[AnsibleModule, Cluster], Json]) -> None:
    """Ends the module with what `action` returns, or with why the cluster could not be used."""
    try:
        from kubernetes.client.rest import ApiException
        from kubernetes.config import ConfigException
        from urllib3.exceptions import HTTPError
    except ImportError as error:
        module.fail_json(msg=missing_required_lib("kubernetes"), error=str(error))
    try:
        with _api_client(_settings(module.params)) as client:
            result = action(module, Cluster(client))
    except ApiError as error:
        module.fail_json(msg=f"The API server answered {error}", error=error.details)
    except (ApiException, ConfigException, HTTPError, OSError) as error:
        module.fail_json(msg=f"Cannot reach the API server: {error}", error=str(error))
    module.exit_json(**result)


class Cluster:
    def __init__(self, api_client: object) -> None:
        from kubernetes.dynamic import DynamicClient

        # Its discovery costs several requests and a cache file; `find` needs one request.
        self._client = DynamicClient(api_client, discoverer=lambda *_: None)

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        from kubernetes.dynamic.exceptions import DynamicApiError

        content_type = "application/merge-patch+json" if method == "patch" else "application/json"
        try:
            response = self._client.request(method, path, body=body, content_type=content_type, serialize=False)
        except DynamicApiError as error:
            text = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body
            raise ApiError(error.status, error.reason, text or "") from error
        answer: Json = json.loads(response.data)
        return answer

    def get(self, path: str) -> Json | None:
        try:
            return self.request("get", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def find(self, api_version: str, kind: str) -> Json | None:
        """The resource with that kind, plural, singular or short name, and whether it `hasStatus`."""
        listed = (self.get(_root(api_version)) or {}).get("resources", [])
        for resource in listed:
            names = [resource["kind"], resource["name"], resource.get("singularName")]
            if "/" not in resource["name"] and kind in names + resource.get("shortNames", []):
                has_status = any(other["name"] == f"{resource['name']}/status" for other in listed)
                return {**resource, "hasStatus": has_status}
        return None


def path_of(api_version: str, plural: str, namespace: str | None, name: str | None = None) -> str:
    parts = [*(["namespaces", namespace] if namespace else []), plural, *([name] if name else [])]
    return "/".join([_root(api_version), *(quote(part, safe="") for part in parts)])


def _root(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


def _settings(params: Json) -> Json:
    """What the task or the environment gives, under the client's own names, which are the options' aliases."""
    settings = {}
    for option, spec in connection_options().items():
        name = spec.get("aliases", [option])[0]
        value = params[option]
        if value in (None, ""):
            value = os.environ.get(f"K8S_AUTH_{option.upper()}") or os.environ.get(f"K8S_AUTH_{name.upper()}")
            if value and spec["type"] == "bool":
                value = value.lower() not in ("0", "false", "no")
        if value not in (None, ""):
            settings[name] = value
    return settings


def _api_client(settings: Json) -> Any:
    from kubernetes import client, config

    # Never the client's default configuration, which would outlive this task.
    configuration = client.Configuration()
    # Clients 34 and 35 take HTTP_PROXY from the environment, and forget NO_PROXY.
    configuration.proxy = None
    complete = "host" in settings and ("api_key" in settings or {"username", "password"} <= settings.keys())
    named = "kubeconfig" in settings or "context" in settings
    if not complete and not named and os.environ.get("KUBERNETES_SERVICE_HOST"):
        config.load_incluster_config(client_configuration=configuration)
    elif not complete:
        config.load_kube_config(
            settings.get("kubeconfig", os.environ.get("KUBECONFIG")),
            settings.get("context"),
            client_configuration=configuration,
            persist_config=settings.get("persist_config", False),
        )
    for name in settings.keys() - {"kubeconfig", "context", "persist_config", "api_key"}:
        setattr(configuration, name, settings[name])
    if "api_key" in settings:
        configuration.refresh_api_key_hook = None
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {settings['api_key']}")
    return client.ApiClient(configuration)
