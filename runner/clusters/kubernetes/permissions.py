"""All that Modelyard does in its namespace. The shipped Role grants this list, and `doctor` tests it."""

from typing import Any

from runner.config.cluster import KubernetesCluster

_MANAGE = ["get", "create", "patch", "delete"]
KEY_SECRET = "modelyard-engine-key"


def rules(cluster: KubernetesCluster) -> list[dict[str, Any]]:
    def rule(group: str, resource: str, verbs: list[str], *names: str | None) -> dict[str, Any]:
        named = {"resourceNames": [name for name in names if name]} if names else {}
        return {"apiGroups": [group], "resources": [resource], "verbs": verbs, **named}

    secrets = [*filter(None, (cluster.secrets.storage, cluster.secrets.hub)), *cluster.images.pull_secrets]
    kserve = [rule("serving.kserve.io", "inferenceservices", _MANAGE)]
    plain = [rule("apps", "deployments", _MANAGE), rule("", "services", _MANAGE)]
    proxies = [rule("", "services/proxy", ["create"]), rule("", "pods/proxy", ["create"])]
    return [
        rule("", "namespaces", ["get"], cluster.namespace),
        rule("batch", "jobs", _MANAGE),
        *(kserve if cluster.serving == "kserve" else plain),
        *([rule("networking.k8s.io", "networkpolicies", _MANAGE)] if cluster.network_policy.enabled else []),
        *([rule("policy", "poddisruptionbudgets", _MANAGE)] if cluster.disruption_budget else []),
        *([rule("keda.sh", "scaledobjects", _MANAGE)] if cluster.engine.scales else []),
        rule("", "configmaps", _MANAGE),
        rule("", "secrets", ["get", "create", "patch"], KEY_SECRET),
        rule("", "pods", ["list", "watch"]),
        rule("", "pods/log", ["get"]),
        rule("", "events", ["list"]),
        *(proxies if cluster.access != "direct" and not cluster.url else []),
        *([rule("", "secrets", ["get"], *secrets)] if secrets else []),
    ]
