"""Renders the templates. Needs no cluster."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runner.clusters.kubernetes.permissions import rules
from runner.clusters.kubernetes.pod_values import (
    WEIGHTS,
    container,
    engine_values,
    job_values,
    modelyard_security,
    mounted_agent,
    with_the_agent,
    with_the_key,
)
from runner.clusters.service import POD_VERSION, Job, Placed, Service
from runner.config.cluster import KubernetesCluster
from runner.config.differences import flatten
from runner.config.fleet import in_hydras_grammar
from runner.config.site import Site
from runner.config.yaml_file import yaml_text
from runner.errors import InputError, first_line, suggest
from runner.runtime.home import built_in
from runner.runtime.textfile import read_text

Object = dict[str, Any]
REGISTRY, NAME = "modelyard/registry", "modelyard/name"
_GATEWAY = {"app.kubernetes.io/name": "modelyard-gateway"}
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def site_templates(cluster: KubernetesCluster) -> dict[str, str]:
    if cluster.templates is None:
        return {}
    folder, known = Path(cluster.templates), [path.name for path in built_in("k8s_templates").iterdir()]
    paths = sorted(folder.glob("*.j2"))
    if not paths:
        raise InputError(f"{folder} holds no .j2 file.", "Check cluster.templates.")
    for path in paths:
        if path.is_symlink():  # it could name a file of secrets, which a plan would then print
            raise InputError(f"{path} is a link.", "Put the template itself there.")
        if path.name not in known and not path.name.startswith("_"):
            raise InputError(f"{path} replaces no template.", suggest(path.name, known))
    return {path.name: read_text(path) for path in paths}


def manifests(work: Job | Service) -> list[Object]:
    cluster = work.cluster
    assert isinstance(cluster, KubernetesCluster)
    labels = cluster.labels | {"app.kubernetes.io/managed-by": "modelyard"} | selector(work)
    shared = {"name": work.running_as, "labels": labels, "selector": selector(work), "gpus": work.gpus}
    if isinstance(work, Job):
        if work.needs_the_key:
            cluster = cluster.model_copy(update={"jobs": with_the_key(cluster.jobs)})
        objects = render("job", cluster, work.templates, shared | job_values(work, cluster))
    else:
        template = "inference_service" if cluster.serving == "kserve" else "deployment"
        cluster = with_the_agent(work, cluster)
        objects = render(template, cluster, work.templates, shared | engine_values(work, cluster))
        if work.max_replicas:
            _leave_the_replicas_to_keda(objects)
            objects += render("scaled_object", cluster, work.templates, shared | _scaling_values(work))
        if files := mounted_agent(work, cluster) | ({WEIGHTS: work.artifact.uri} if work.shape else {}):
            objects += render("placement", cluster, work.templates, shared | {"files": files})
        if cluster.network_policy.enabled or cluster.disruption_budget:
            clients = {"jobs": {REGISTRY: work.registry_id}, "gateway": _GATEWAY}
            guarded = {"clients": clients, "names_its_clients": cluster.network_policy.names_its_clients}
            objects += render("guards", cluster, work.templates, shared | guarded)
    for described in objects:  # whatever a site's template says, or they could not be removed again
        described["metadata"]["labels"] = (described["metadata"].get("labels") or {}) | labels
    return objects


def _leave_the_replicas_to_keda(objects: Iterable[Object]) -> None:
    """Otherwise each run, or KServe's controller, would set the number back. This holds for a site's templates too."""
    for described in objects:
        if described["kind"] == "Deployment":
            described["spec"].pop("replicas", None)
        elif described["kind"] == "InferenceService":
            described["metadata"].setdefault("annotations", {})["serving.kserve.io/autoscalerClass"] = "external"


def _scaling_values(service: Service) -> dict[str, Any]:
    return {
        "deployment": service.host,
        "replicas": service.replicas,
        "max_replicas": max(service.replicas, service.max_replicas or 0),
        "query": waiting_requests(service),
    }


def waiting_requests(service: Service) -> str:
    """Returns the PromQL for those in the engines and in the gateways. vLLM counts each of a request's candidates."""
    of_it = f'{{model_name="{service.loaded_as}"}}'
    candidates, requests = (f"sum(rate(vllm:request_params_n_{part}{of_it}[5m]))" for part in ("sum", "count"))
    in_the_engines = f"sum(vllm:num_requests_waiting{of_it}) / ({candidates} / {requests} > 0 or vector(1))"
    return f'{in_the_engines} + (sum(modelyard_waiting_requests{{engine="{service.name}"}}) or vector(0))'


def rbac(cluster: KubernetesCluster) -> list[Object]:
    return render("rbac", cluster, site_templates(cluster), {"rules": rules(cluster)})


def gateway(site: Site) -> list[Object]:
    """The pod has no conf/ folder of the site's, so its settings go on its command line."""
    cluster, pod_labels = site.cluster, _GATEWAY
    assert isinstance(cluster, KubernetesCluster)
    settings = flatten(site.model_dump(mode="json", include={"gateway", "replies", "arena", "manager"}))
    overrides = [f"{key}={in_hydras_grammar(value)}" for key, value in settings if key != "gateway.url"]
    arguments = ["-m", "runner", "serve", "--host=0.0.0.0", "--port=8080", *overrides]
    secrets = [site.gateway.secret, cluster.secrets.storage, cluster.secrets.hub]
    values = container(
        cluster.jobs, arguments, {"TMPDIR": "/scratch", "HOME": "/scratch", "MODELYARD_CLUSTERS": cluster.name}, secrets
    )
    values |= {"replicas": site.gateway.replicas, "selector": pod_labels, "labels": cluster.labels | pod_labels}
    return render("gateway", cluster, site_templates(cluster), values | modelyard_security(cluster))


def selector(work: Placed) -> dict[str, str]:
    return {REGISTRY: work.registry_id, NAME: work.running_as}


def as_yaml(objects: Iterable[Object]) -> str:
    return "".join(f"---\n{yaml_text(described)}" for described in objects).rstrip("\n")


def render(name: str, cluster: KubernetesCluster, own: Mapping[str, str], values: Mapping[str, Any]) -> list[Object]:
    file = f"{name}.yaml.j2"
    settings = cluster.model_copy(update={"images": cluster.images.of_this_release()}).model_dump(mode="json")
    settings["engine"]["pod_version"] = POD_VERSION  # a stored service may have a site's template that reads it
    settings["network_policy"]["allow"] = settings["network_policy"]["allow"] or []
    common = {
        "cluster": settings,
        "pull_secrets": [{"name": secret} for secret in cluster.images.pull_secrets],
        "gpu_toleration": {"key": cluster.gpu.resource, "operator": "Exists", "effect": "NoSchedule"},
    }
    try:
        text = _environment(tuple(own.items())).get_template(file).render(common | dict(values))
        objects = [document for document in yaml.safe_load_all(text) if document]
        for described in objects:
            if not described["kind"].startswith("ClusterRole"):
                described["metadata"]["namespace"] = cluster.namespace
    except Exception as error:  # a template is a program, and can fail in any way
        raise InputError(
            f"The template {file} cannot be rendered: {first_line(error)}.",
            "Compare your copy with the one in k8s_templates/.",
        ) from None
    return objects


@lru_cache(maxsize=8)
def _environment(replaced_templates: tuple[tuple[str, str], ...]) -> jinja2.Environment:
    def refuse(value: Any) -> str:
        raise TypeError(f"{str(value)[:40]} is not a JSON value")  # `str` raises for an undefined name

    def as_json(value: Any) -> str:
        text = json.dumps(value, ensure_ascii=False, default=refuse)
        return _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)

    loaders = [jinja2.DictLoader(dict(replaced_templates)), jinja2.FileSystemLoader(built_in("k8s_templates"))]
    return ImmutableSandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        finalize=as_json,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
