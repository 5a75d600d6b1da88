"""Notices when a run that succeeds may have left out some of its tasks. Nothing is pruned after such a run."""

from collections.abc import Iterable, Mapping
from typing import Any

_ENDINGS = ("end_play", "end_host", "end_role", "end_batch")


class Coverage:
    def __init__(self) -> None:
        self._gap: str | None = None
        self._endings = 0
        self._waits: set[str] = set()

    def gap(self) -> str | None:
        return self._gap or ("ended-early" if self._endings > 0 else None)

    def matched_no_host(self) -> None:
        self._gap = "no-hosts"

    def announced(self, task: Any) -> None:
        """Ansible reports no result for a `meta` task that takes effect, only for one that it skips."""
        self._endings += _is_ending(task)
        if task.until and not task.ignore_errors:
            self._waits.add(task._uuid)

    def skipped(self, task: Any) -> None:
        self._endings -= _is_ending(task)

    def failed(self, task: Any, is_ignored: bool) -> None:
        # A plan ignores an `until` that does not hold at once. A real run would have waited for it.
        if not (is_ignored and task._uuid in self._waits):
            self._gap = "ignored-failure"

    def passed(self, action: str, results: Iterable[Mapping[str, Any]]) -> None:
        """`failed_when` overwrites the module's own verdict, so we go by what a failure leaves in the result."""
        signs = ["rc", "exception", "failed_when_suppressed_exception"]
        if action.startswith(("k8s", "helm")):
            signs.append("msg")
        if any(result.get("failed_when_result") is False and any(map(result.get, signs)) for result in results):
            self._gap = "ignored-failure"


def _is_ending(task: Any) -> bool:
    return bool(task.action.rpartition(".")[2] == "meta" and task.args.get("_raw_params") in _ENDINGS)
