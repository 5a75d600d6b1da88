"""Extra vars, with the trust that each layer has. Knows ansible-core 2.17 to 2.20."""

import json
from typing import Any

from ansible import template
from ansible.vars import manager

from .hooks import around


def supply(layers: list[dict[str, Any]]) -> None:
    """They win over `-e`. They bypass Ansible's parser, which would act on keys such as `__ansible_vault`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        merged.update(_marked(json.loads(layer["json"]), layer["trusted"]))

    @around(manager, "load_extra_vars")
    def load(original: Any, *args: Any, **kwargs: Any) -> Any:
        return {**original(*args, **kwargs), **merged}


def _marked(value: Any, trusted: bool) -> Any:
    # Since 2.19 text is a template only if marked so; before, unless marked otherwise.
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
