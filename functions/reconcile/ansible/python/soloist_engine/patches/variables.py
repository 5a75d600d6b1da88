"""Hands a run's variables to Ansible as extra vars. Only the text of a trusted layer is evaluated as a template."""

import json
from typing import Any

from ansible import template

from .table import Patch


def supply(layers: list[dict[str, Any]]) -> None:
    """They win over `-e`. They bypass Ansible's parser, which would act on keys such as `__ansible_vault`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        merged.update(_marked(json.loads(layer["json"]), layer["trusted"]))

    @Patch.EXTRA_VARS.around
    def load(original: Any, *args: Any, **kwargs: Any) -> Any:
        return {**original(*args, **kwargs), **merged}


def _marked(value: Any, trusted: bool) -> Any:
    # Since 2.19 text is a template only if it is marked as trusted. Before, it was one unless marked as unsafe.
    if hasattr(template, "trust_as_template"):
        return _trusted(value) if trusted else value
    from ansible.utils.unsafe_proxy import wrap_var

    return value if trusted else wrap_var(value)


def _trusted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _trusted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_trusted(item) for item in value]
    return template.trust_as_template(value) if isinstance(value, str) else value
