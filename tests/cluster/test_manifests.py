from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from runner.clusters.kubernetes.api import Api, Refusal
from runner.clusters.kubernetes.backend import engine_key
from runner.clusters.kubernetes.manifests import REGISTRY, gateway, manifests
from runner.config.compose import compose
from runner.errors import InputError
from testbed import tiny
from tests.cluster.site import install_crd
from tests.references import REFERENCES, reference_work, sketch

EVERYTHING = [
    "cluster.engine.cache_claim=cache",
    "cluster.service_account=identity",
    "cluster.images.pull_secrets=[registry]",
    "cluster.labels.team=chat",
    "cluster.runtime_class=nvidia",
    "cluster.network_policy.allow=[{ipBlock:{cidr:'10.0.0.0/28'}}]",
    "cluster.gpu.match_nodes=true",
    "cluster.engine.security_context={supplementalGroups:[44,109]}",
    "cluster.annotations.note='a: \"b\"'",
    "cluster.engine.node_selector.pool=gpus",
    "cluster.engine.tolerations=[{key:spot,operator:Exists}]",
    "cluster.engine.volumes=[{name:v,emptyDir:{}}]",
    "cluster.engine.volume_mounts=[{name:v,mountPath:/v}]",
]


@pytest.mark.parametrize("serving", ["kserve", "deployment"])
@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_every_reference_submission_passes_strict_validation(admin, hub, test_data, vendor, serving):
    install_crd(admin, test_data)
    site = [f"cluster={vendor}", f"cluster.serving={serving}", f"cluster.namespace={admin.namespace}"]
    for name, more in [*((name, []) for name in REFERENCES), ("kaniwara", EVERYTHING)]:
        objects = [each for work in reference_work(name, *site, *more) for each in manifests(work)]
        assert len(objects) == (8 if serving == "kserve" else 12)
        for each in objects:
            assert admin.apply(each, dryRun="All")["kind"] == each["kind"]


@pytest.mark.parametrize("restricted", [True, False])
def test_a_restricted_namespace_admits_the_uploader_the_engine_and_the_gateway(admin, hub, restricted):
    admin.put({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "modelyard-runner"}})
    site = ["cluster=nvidia", "cluster.serving=deployment", f"cluster.restricted={restricted}"]
    job, _, service, _ = reference_work("kaniwara", *site, "cluster.engine.cache_claim=cache")
    for owner in (manifests(job)[0], manifests(service)[0], gateway(compose(site).config)[0]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}, "spec": owner["spec"]["template"]["spec"]}
        with nullcontext() if restricted else pytest.raises(Refusal, match="violates PodSecurity"):
            admin.call("POST", admin.path("v1", "Pod"), pod, dryRun="All")


@pytest.mark.parametrize("kind", ["serving.adapter=shared", "serving.warm_swap=true"])
def test_kserves_webhook_takes_an_engine_that_shares_or_swaps(admin, test_data, tiny_model, tmp_path, kind):
    install_crd(admin, test_data)
    site = [f"model.repo={tiny.adapter(tiny_model, tmp_path / '01-lora', 0)}", "cluster=nvidia", kind]
    service = sketch(*site, f"cluster.namespace={admin.namespace}").deployment("registry").model
    assert service.shares_or_swaps
    assert admin.apply(manifests(service)[0], dryRun="All")
    with pytest.raises(Refusal, match="PYTHONPATH"):  # as release 0.2 made it
        admin.apply(manifests(service.model_copy(update={"has_a_key": False}))[0], dryRun="All")


def test_runners_that_start_together_agree_on_one_key_and_may_touch_no_other_secret(site, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", site.environment["KUBECONFIG"])
    api = Api(None, None, site.admin.namespace)
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(engine_key, [api] * 8))
    assert (len(key), engine_key(api)) == (64, key)
    with pytest.raises(Refusal, match="forbidden"):
        api.call("PATCH", api.path("v1", "Secret", "other"), {"apiVersion": "v1", "kind": "Secret"}, fieldManager="x")


def test_a_misspelt_field_is_refused_at_once(admin, hub, test_data):
    install_crd(admin, test_data)
    service = reference_work(
        "kaniwara", f"cluster.namespace={admin.namespace}", "cluster.engine.tolerations=[{kee:a}]"
    )[2]
    with pytest.raises(Refusal, match="kee"):
        admin.apply(manifests(service)[0], dryRun="All")


def test_somebody_elses_object_is_neither_changed_nor_removed(admin):
    def config_map(owner):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x", "labels": {REGISTRY: owner}}}

    admin.put(config_map("theirs"))
    with pytest.raises(InputError, match="not this registry's"):
        admin.apply(config_map("ours"))
    admin.delete(config_map("ours"))
    assert admin.own(config_map("theirs"))


def test_doctor_passes_with_the_shipped_role_and_names_what_is_lacking(site):
    checks = site.json("doctor", "submission=kaniwara")["checks"]
    assert [check["detail"] for check in checks if check["status"] != "ok"] == [
        "No engine is running yet, so the way to them was not tried."
    ]
    crowded = site("doctor", "submission=kaniwara", "cluster.engine.replicas=16").stdout
    assert "no room for the reward model" in crowded
    assert {check["name"] for check in checks} >= {"context", "namespace", "permissions", "secret", "store", "gpus"}
    assert (
        "may not get inferenceservices"
        in site("doctor", "submission=kaniwara", "cluster.serving=kserve", status=1).stdout
    )
    assert "has no context 'other'" in site("submission=kaniwara", "cluster.context=other", status=1).stderr
    site.environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "The store refused access" in site("submission=kaniwara", status=1).stderr
    assert not site.home.exists()
