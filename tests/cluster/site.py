"""A namespace set up as an operator would, and a runner that has only the shipped RBAC."""

import gzip
import json
import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from runner.clusters.kubernetes.api import Api, sign_in
from runner.errors import ModelyardError
from tests.cluster.kserve_webhook import enforce_the_webhooks_rules
from tests.command import Modelyard, eventually

KANIWARA = "ChaiML/Kaniwara-Japan-Future-RPG260223150837_sft"
CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/inferenceservices.serving.kserve.io"
ISVC = ("serving.kserve.io/v1beta1", "InferenceService")
KINDS = [("batch/v1", "Job"), ("apps/v1", "Deployment"), ("v1", "Service"), ("v1", "Pod"), ISVC]
KINDS += [("networking.k8s.io/v1", "NetworkPolicy"), ("policy/v1", "PodDisruptionBudget"), ("v1", "ConfigMap")]


class Admin(Api):
    def __init__(self, namespace):
        self.client, self.context = sign_in(os.environ["MODELYARD_TEST_KUBECONFIG"], None, None)
        self.host, self.namespace, self.patient = self.client.configuration.host, namespace, True

    def put(self, described, path=None, **query):
        options = {"fieldManager": "tests", "force": "true", "fieldValidation": "Strict"}
        return self.call("PATCH", path or self.path_of(described), described, **options, **query)

    def all(self, version, kind):
        return (self.get(self.path(version, kind)) or {"items": []})["items"]

    def names(self, kinds=KINDS):
        found = {f"{kind}/{each['metadata']['name']}" for v, kind in kinds for each in self.all(v, kind)}
        return sorted(found - {"ConfigMap/kube-root-ca.crt"})

    def offers(self, resource):
        return any(resource in node["status"]["allocatable"] for node in self.call("GET", "/api/v1/nodes")["items"])


def install_crd(admin, test_data):
    """Returns whether the tests have to play its controller."""
    if admin.get(CRD) is None:
        crd = yaml.load(
            gzip.decompress((test_data / "kserve/inferenceservices.crd.yaml.gz").read_bytes()), yaml.CSafeLoader
        )
        crd["metadata"]["labels"] = {"modelyard/test": "no-controller"}
        admin.put(crd, CRD)
    eventually(lambda: admin.get("/apis/serving.kserve.io/v1beta1"))
    if is_ours := "modelyard/test" in admin.get(CRD)["metadata"].get("labels", {}):
        enforce_the_webhooks_rules(admin)
    return is_ours


@contextmanager
def playing_kserve(admin):
    """As in KServe's Standard mode: a Deployment and a Service, both <name>-predictor. It says Ready regardless."""

    def reconcile(isvc):
        meta, pod = isvc["metadata"], dict(isvc["spec"]["predictor"])
        name, replicas = f"{meta['name']}-predictor", pod.pop("minReplicas")
        labels = pod.pop("labels") | {"app": f"isvc.{name}"}
        for key in ("maxReplicas", "annotations", "deploymentStrategy"):
            pod.pop(key, None)
        owner = {"apiVersion": ISVC[0], "kind": ISVC[1], "name": meta["name"], "uid": meta["uid"]}
        metadata, selector = {"name": name, "ownerReferences": [owner]}, {"app": labels["app"]}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"replicas": replicas, "selector": {"matchLabels": selector}, "template": template}
        admin.put({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
        spec = {"selector": selector, "ports": [{"port": 80, "targetPort": 8080}]}
        admin.put({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
        address = {"url": f"http://{name}.{admin.namespace}.svc.cluster.local"}
        status = {
            "address": address,
            "url": "http://ingress.invalid",
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        described = {"apiVersion": ISVC[0], "kind": ISVC[1], "metadata": {"name": meta["name"]}, "status": status}
        admin.put(described, admin.path_of(described) + "/status")

    def loop():
        seen = set()
        while not done.wait(0.3):
            with suppress(ModelyardError):
                for isvc in admin.all(*ISVC):
                    if (version := (isvc["metadata"]["uid"], isvc["metadata"]["generation"])) not in seen:
                        reconcile(isvc)
                        seen.add(version)

    done = threading.Event()
    threading.Thread(target=loop, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def pod_settings(command, hub):
    env = {"HF_ENDPOINT": hub.url, "AWS_EC2_METADATA_DISABLED": True, "HF_HUB_DISABLE_XET": 1}
    return {"command": ["python", *command], "cpu": 0.1, "memory_gib": 1.5, "env": env}


def image_of_the_bed(tag):
    if "MODELYARD_TEST_ON_THE_BED" not in os.environ:
        pytest.skip("this needs an image that only the test bed has")
    return f"localhost/modelyard:{tag}"


def on_vllm(site, serving="deployment"):
    images = {"engine": image_of_the_bed("vllm"), "modelyard": image_of_the_bed("full")}
    return site.configure(serving, images=images, engine={"cpu": 0.1, "memory_gib": 5}, request_timeout=120)


class Site(Modelyard):
    def __init__(self, folder, admin, hub):
        super().__init__(folder, HF_ENDPOINT=hub.url, KUBECONFIG=str(folder / "kubeconfig"))
        self.admin, self.hub, self.bucket = admin, hub, f"s3://{admin.namespace}"

    def configure(self, serving="deployment", **settings):
        image = os.environ["MODELYARD_TEST_IMAGE"]
        cluster = {
            "namespace": self.admin.namespace,
            "serving": serving,
            "images": {"engine": image, "modelyard": image},
            "engine": pod_settings(["-m", "runner.engine"], self.hub),
            "jobs": pod_settings([], self.hub),
            **settings,
        }
        cluster["engine"]["security_context"] = {"supplementalGroups": [44]}  # which AMD's devices need
        for vendor in ("nvidia", "amd"):
            values = {
                "defaults": [f"_{vendor}", {"override /safety": "none"}],
                "storage": {"uri": f"{self.bucket}/artifacts", "endpoint_url": os.environ.get("AWS_ENDPOINT_URL")},
                "stress": {"requests": 3},
                "reward": {"repo": "org/reward"},
                "cluster": cluster,
            }
            path = self.cwd / f"conf/cluster/{vendor}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(yaml.safe_dump(values))
        self.grant()
        return self

    def through(self, port):
        """From now on the runner reaches the API server through a relay on loopback."""
        path = Path(self.environment["KUBECONFIG"])
        config = json.loads(path.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{port}"
        path.write_text(json.dumps(config))

    def grant(self, **more_variables):
        admin = self.admin
        for each in self.json("plan", "cluster=nvidia", "--rbac")["manifests"]:
            wide = f"/apis/{each['apiVersion']}/{each['kind'].lower()}s/{each['metadata']['name']}"
            admin.put(each, wide if each["kind"].startswith("Cluster") else None)
        keys = {name: os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
        admin.put(
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": "modelyard-storage"},
                "stringData": keys | more_variables,
            }
        )
        token = admin.call("POST", admin.path("v1", "ServiceAccount", "modelyard-runner") + "/token", {"spec": {}})
        self.token = token["status"]["token"]
        server = {"server": admin.host, "certificate-authority": admin.client.configuration.ssl_ca_cert}
        config = {
            "current-context": "the-site",
            "clusters": [{"name": "c", "cluster": server}],
            "users": [{"name": "u", "user": {"token": self.token}}],
            "contexts": [{"name": "the-site", "context": {"cluster": "c", "user": "u"}}],
        }
        Path(self.environment["KUBECONFIG"]).write_text(json.dumps(config))
