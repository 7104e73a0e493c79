"""Holds as a taint and a condition of Kubernetes's nodes, and risks as a label.

It needs `get`, `list` and `patch` on `nodes`, and `patch` on `nodes/status`. Only risky nodes have
the label, so a large job prefers those where it `DoesNotExist`.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from kubernetes import client, config
from urllib3.exceptions import HTTPError

from lightloom.drivers.holding.reconcile import NodeMarks, RiskLevel, SchedulerAwayError
from lightloom.errors import InputError, LightloomError

TAINT = {"key": "lightloom.io/held", "effect": "NoSchedule"}
CONDITION = "LightloomHeld"
RISK_LABEL = "lightloom.io/risk"

_TIMEOUT_S, _PAGE_NODES, _TRIES = 30.0, 500, 8
_MERGE = {"_content_type": "application/strategic-merge-patch+json", "field_manager": "lightloom"}


class _ConflictError(LightloomError):
    """The node has changed since it was read."""


class KubernetesScheduler:
    """With no `kubeconfig`, it uses the service account of the pod that it runs in."""

    name = "Kubernetes"

    def __init__(self, kubeconfig: Path | None) -> None:
        # A file that names no server must not lead to the client's default one.
        chosen = client.Configuration(host="", retries=0)
        loaders: Any = config
        try:
            if kubeconfig is None:
                loaders.load_incluster_config(chosen)
            else:
                loaders.load_kube_config(str(kubeconfig), None, chosen, persist_config=False)
            if not chosen.host:
                raise ValueError("it names no server")
        except (
            config.ConfigException,
            yaml.YAMLError,
            *(OSError, ValueError, TypeError, LookupError, AttributeError),
        ) as error:
            what = kubeconfig or "the pod's service account"
            said = " ".join(str(error).split("\n")[0].split())[:200]
            raise InputError(f"{what} leads to no cluster ({said}): give a kubeconfig") from None
        self._host, self._api = chosen.host, client.CoreV1Api(client.ApiClient(chosen))

    def nodes(self) -> dict[str, NodeMarks]:
        found, rest = dict[str, NodeMarks](), None
        while rest != "":
            try:
                page = self._call(self._api.list_node, limit=_PAGE_NODES, _continue=rest)
                found |= {node["metadata"]["name"]: _marks(node) for node in page["items"]}
                rest = page["metadata"].get("continue", "")
            except (LookupError, TypeError):
                raise SchedulerAwayError(f"{self._host} does not list nodes") from None
            except LightloomError as error:
                raise SchedulerAwayError(str(error)) from None
        return found

    def hold(self, host: str, reason: str | None) -> None:
        for left in reversed(range(_TRIES)):
            node = self._call(self._api.read_node, host)
            if _marks(node).held == (reason is not None):
                break
            taints = [taint for taint in node["spec"].get("taints", ()) if not _is_ours(taint)]
            # A patch replaces everyone's taints, so it is good only for the node as it was read.
            patch = {
                "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
                "spec": {"taints": taints + [TAINT] * (reason is not None)},
            }
            try:
                self._call(self._api.patch_node, host, patch, **_MERGE)
                break
            except _ConflictError:
                if not left:
                    raise
        condition = {"type": CONDITION, "$patch": "delete"}
        if reason is not None:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            condition = {"type": CONDITION, "status": "True", "lastTransitionTime": now}
            condition |= {"reason": "LinkAtRisk", "message": reason[:1_000]}
        if reason is not None or _has_condition(node):
            status = {"status": {"conditions": [condition]}}
            self._call(self._api.patch_node_status, host, status, **_MERGE)

    def steer(self, host: str, risk: RiskLevel | None) -> None:
        patch = {"metadata": {"labels": {RISK_LABEL: risk}}}
        self._call(self._api.patch_node, host, patch, **_MERGE)

    def _call(self, method: Callable[..., Any], *words: object, **options: object) -> Any:
        """The answer as plain JSON, which keeps the fields of taints that the client lacks."""
        try:
            answer = method(*words, **options, _preload_content=False, _request_timeout=_TIMEOUT_S)
            return json.loads(answer.data)
        except client.ApiException as error:
            status = error.status or 0
            kind = LightloomError if 400 <= status < 500 else SchedulerAwayError
            said = " ".join(str(error.body or error.reason).split())
            said = said.partition('"message":')[2].partition(',"reason":')[0] or said
            problem = f"Kubernetes at {self._host} answers {status}: {said[:300]}"
            raise (_ConflictError if status == 409 else kind)(problem) from None
        except (HTTPError, OSError, ValueError) as error:
            cause = getattr(error, "reason", None) or error
            raise SchedulerAwayError(
                f"no answer from Kubernetes at {self._host}: {cause}"
            ) from None


def _is_ours(taint: dict[str, str]) -> bool:
    return TAINT.items() <= taint.items()


def _has_condition(node: dict[str, Any]) -> bool:
    return any(each["type"] == CONDITION for each in node.get("status", {}).get("conditions", ()))


def _marks(node: dict[str, Any]) -> NodeMarks:
    held = any(map(_is_ours, node["spec"].get("taints", ())))
    risk = node["metadata"].get("labels", {}).get(RISK_LABEL)
    return NodeMarks(held, risk, half_done=held != _has_condition(node))
