"""Asks for the resource's next run after a delay, which the operator reads from this task's result."""

from __future__ import annotations

import re

from ansible.module_utils.basic import AnsibleModule

DURATION = r"0|((\d+(\.\d*)?|\.\d+)(ns|us|ms|s|m|h))+"


def main() -> None:
    module = AnsibleModule(argument_spec={"time": {"type": "str", "required": True}})
    period = module.params["time"]
    if not re.fullmatch(DURATION, period, re.ASCII):
        module.fail_json(msg=f"'time' must be a duration such as 30s, 5m or 1h30m, not {period!r}")
    module.exit_json(changed=False, period=period)


if __name__ == "__main__":
    main()
