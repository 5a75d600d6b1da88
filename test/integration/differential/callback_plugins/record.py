"""Writes the result of every task, loop item and retry to results.jsonl."""

import json

from ansible.plugins.callback import CallbackBase


def plain(value):
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    event = getattr(value, "event", None)
    return event.msg if event else type(value).__name__


def recorder(status):
    def record(self, result, **_):
        data = dict(result._result)
        if result._task.action == "gather_facts":
            data["ansible_facts"] = sorted(data["ansible_facts"])
        # Where the time ran out is a matter of chance.
        data.pop("timedout", None)
        line = {"task": result._task.get_name(), "status": status, "result": data}
        with open("results.jsonl", "a") as file:
            print(json.dumps(line, default=plain), file=file)

    return record


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    v2_runner_on_ok = recorder("ok")
    v2_runner_on_failed = recorder("failed")
    v2_runner_on_skipped = recorder("skipped")
    v2_runner_on_unreachable = recorder("unreachable")
    v2_runner_item_on_ok = recorder("item ok")
    v2_runner_item_on_failed = recorder("item failed")
    v2_runner_item_on_skipped = recorder("item skipped")
    v2_runner_retry = recorder("retry")
