import ast
import json
import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner import __version__
from runner.clusters.kubernetes.manifests import as_yaml, gateway, manifests
from runner.clusters.service import Service
from runner.config.compose import compose
from runner.errors import InputError, ModelyardError
from runner.operations.preflight import site_checks
from runner.planning.services import upload_job
from testbed import tiny
from tests.command import DATA
from tests.compatibility.fixtures import FORMAT_1
from tests.references import REFERENCES, reference_work, sketch
from tests.uploads import by_library

FLAGS = json.loads((DATA / "vllm/serve-flags-0.35.0.json").read_text())
pytestmark = pytest.mark.usefixtures("hub")


@pytest.fixture
def service():
    return reference_work("kaniwara")[2]


def pod(work):
    spec = manifests(work)[0]["spec"]
    return spec["predictor"] if "predictor" in spec else spec["template"]["spec"]


def container(work):
    return pod(work)["containers"][0]


@pytest.mark.parametrize("name", ["kaniwara", "linear"])
def test_a_reference_submission_has_its_records_settings(name):
    record = dict(
        line.split(": ", 1) for line in (DATA / f"records/{name}.txt").read_text().splitlines() if ": " in line
    )
    submission = compose([f"submission={name}"]).config
    generation = submission.generation.model_dump(mode="json")
    assert [generation.pop(key) for key in ("repetition_penalty", "overflow", "window_step")] == [1, "cut", 0]
    assert generation == ast.literal_eval(record["generation_params"])
    assert submission.formatter.model_dump(mode="json") == ast.literal_eval(record["formatter"])
    assert (submission.model.repo, submission.stress.timeout) == (record["model_repo"], 20)


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
@pytest.mark.parametrize("name", REFERENCES)
def test_every_flag_is_vllms_and_only_engines_take_gpus(name, vendor):
    job, _, *services = reference_work(name, f"cluster={vendor}")
    assert container(job)["resources"]["limits"].keys() == {"cpu", "memory"}
    for service in services:
        model, *flags = container(service)["args"]
        assert re.fullmatch("s3://.*/", model)
        for flag, _, value in (each.partition("=") for each in flags):
            assert value in (FLAGS[flag]["choices"] or [value])
        assert container(service)["resources"]["limits"][f"{vendor}.com/gpu"] == "1"
        assert container(service)["image"].endswith("-rocm:v0.35.0" if vendor == "amd" else "openai:v0.35.0")
        assert pod(service)["enableServiceLinks"] is False
        assert manifests(service)[0]["metadata"]["labels"]["networking.kserve.io/visibility"] == "cluster-local"
        assert pod(service)["volumes"][0]["emptyDir"]["medium"] == "Memory"


def test_a_plain_service_is_not_exposed():
    (found,) = (
        each
        for each in manifests(reference_work("kaniwara", "cluster.serving=deployment")[2])
        if each["kind"] == "Service"
    )
    assert found["spec"].get("type", "ClusterIP") == "ClusterIP"


@pytest.mark.parametrize("length", [1, 9, 40])
def test_kserves_host_name_fits_a_dns_label(length):
    service = reference_work("linear", f"cluster.namespace={'n' * length}", "quantization=fp8_block")[2]
    assert re.fullmatch(r"[a-z][-a-z0-9]{,62}", f"{service.name}-predictor-{'n' * length}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text() | st.sampled_from(["$(HOME)", "$$", "a: b\n- c", "{{ 7 * 7 }}", "no", "1e3", "\x85🙂", "---"]))
def test_users_text_stays_text(service, text):
    engine = service.cluster.engine.model_copy(update={"env": {"NOTE": text}})
    cluster = service.cluster.model_copy(update={"engine": engine, "annotations": {"note": text}})
    printed, *_ = yaml.safe_load_all(as_yaml(manifests(service.model_copy(update={"cluster": cluster}))))
    assert printed["spec"]["predictor"]["annotations"] == {"note": text}
    (value,) = (
        each["value"] for each in printed["spec"]["predictor"]["containers"][0]["env"] if each["name"] == "NOTE"
    )
    assert (value.replace("$$", "$"), "$" in value.replace("$$", "")) == (text, False)


def test_the_startup_probe_grows_with_the_model(service):
    probes = [container(service.model_copy(update={"weight_bytes": n}))["startupProbe"] for n in (0, 10**11)]
    assert [probe["failureThreshold"] * probe["periodSeconds"] for probe in probes] == [600, 1600]


def environment(work):
    return {variable["name"]: variable["value"] for variable in container(work)["env"]}


def test_a_pod_has_the_time_to_drain(service):
    waits = container(service)["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert "--shutdown-timeout=30" in container(service)["args"]
    assert pod(service)["terminationGracePeriodSeconds"] > waits + 30


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("vllm/vllm-openai:v0.35.0", "/health_generate"),
        ("mirror.example.com/vllm/vllm-openai-rocm:v1.2.0", "/health_generate"),
        ("'team/modelyard:{version}-vllm-openai-v0.35.0'", "/health_generate"),
        ("vllm/vllm-openai:v0.32.0", "/health"),
        ("team/engine:v7.0", "/health"),
    ],
)
def test_probes_run_the_model_where_the_image_is_known_to_have_the_route(image, path):
    engine = container(reference_work("kaniwara", f"cluster.images.engine={image}")[2])
    assert {engine[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "readiness", "liveness")} == {path}


def test_the_streamers_buffer_is_bounded_and_holds_the_largest_tensor(service):
    with_tensors = (service.model_copy(update={"largest_tensor_bytes": size}) for size in (10**9, 9 * 10**9))
    usual, large = (int(environment(each)["RUNAI_STREAMER_MEMORY_LIMIT"]) for each in with_tensors)
    assert (usual, 9 * 10**9 < large < 10**10) == (4 * 2**30, True)


def test_a_vision_tower_is_not_loaded_and_vllm_may_size_its_own_cache(test_data):
    model = f"model.repo={test_data}/models/Qwen--Qwen3-VL-32B-Instruct"
    plan = sketch(model, "cluster=amd", "reward=likelihood", "cluster.gpu.memory_utilization=null")
    service = plan.deployment("registry").model
    flags = {word.partition("=")[0] for word in container(service)["args"][1:]}
    assert {"--language-model-only"} <= flags <= FLAGS.keys() - {"--gpu-memory-utilization"}
    assert environment(service)["VLLM_ROCM_USE_AITER"] == "1"


def test_a_job_asks_for_the_disk_that_it_needs():
    job = reference_work("kaniwara")[0]
    sized = (job, job.model_copy(update={"disk": 99 * 2**30}))
    assert [container(each)["resources"]["requests"]["ephemeral-storage"] for each in sized] == ["4096Mi", "102400Mi"]
    on_a_volume = reference_work("kaniwara", "cluster.jobs.env.TMPDIR=/big")[0].model_copy(update={"disk": 99 * 2**30})
    assert container(on_a_volume)["resources"]["requests"]["ephemeral-storage"] == "4096Mi"


def test_an_old_vllm_is_given_no_flag_that_it_may_lack():
    service = reference_work("kaniwara", "cluster.images.engine=vllm/vllm-openai:v0.11.0")[2]
    assert "--shutdown-timeout" not in str(container(service)["args"])


def test_an_engine_that_is_not_root_can_write_its_cache():
    service = reference_work("kaniwara", "cluster.restricted=true", "cluster.engine.cache_claim=cache")[2]
    assert pod(service)["securityContext"]["fsGroup"] == 2000


def test_a_job_that_was_given_a_gpu_does_not_go_on_without_one(tiny_model, tmp_path, monkeypatch):
    for name, value in environment(reference_work("kaniwara")[0].model_copy(update={"gpus": 1})).items():
        if name.startswith("MODELYARD_"):
            monkeypatch.setenv(name, value)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(ModelyardError, match="sees none"):
        by_library(tiny_model, tmp_path / "out")


def test_a_network_policy_lets_in_the_gateway_and_jobs_and_no_other_engine():
    admitted = "cluster.network_policy.allow=[{ipBlock:{cidr:'10.0.0.0/28'}}]"
    job, _, service, reward = reference_work("kaniwara", admitted)
    _, policy, _ = manifests(service)
    *selectors, addresses = policy["spec"]["ingress"][0]["from"]

    def lets_in(labels):
        return any(
            peer["podSelector"]["matchLabels"].items() <= labels.items()
            and all(needed["key"] in labels for needed in peer["podSelector"].get("matchExpressions", ()))
            for peer in selectors
        )

    of_a_job = manifests(job)[0]["spec"]["template"]["metadata"]["labels"] | {"batch.kubernetes.io/job-name": "j"}
    of_the_gateway = gateway(compose(["cluster=nvidia"]).config)[0]["spec"]["template"]["metadata"]["labels"]
    of_an_engine = manifests(reward)[0]["spec"]["predictor"]["labels"]
    assert [lets_in(labels) for labels in (of_a_job, of_the_gateway, of_an_engine, {})] == [True, True, False, False]
    assert addresses == {"ipBlock": {"cidr": "10.0.0.0/28"}}
    guarded = policy["spec"]["podSelector"]["matchLabels"]
    assert guarded.items() <= manifests(service)[0]["spec"]["predictor"]["labels"].items()


def test_a_sites_copy_of_the_released_pod_template_still_renders(write):
    write("own/_engine_pod.yaml.j2", (FORMAT_1 / "_engine_pod.yaml.j2").read_text())
    service = reference_work("kaniwara", "cluster.templates=own")[2]
    assert [each["kind"] for each in manifests(service)] == ["InferenceService", "NetworkPolicy", "PodDisruptionBudget"]
    assert container(service)["args"][0].startswith("s3://")


def test_only_jobs_get_the_hubs_token():
    job, _, service, _ = reference_work("kaniwara", "cluster.secrets.hub=hf")
    assert [[each["secretRef"]["name"] for each in container(w)["envFrom"]] for w in (job, service)] == [
        ["modelyard-storage", "hf"],
        ["modelyard-storage"],
    ]


def test_generation_settings_and_replicas_do_not_rename_a_service_and_the_image_does():
    def names(*overrides):
        return [service.name for service in reference_work("kaniwara", *overrides)[2:]]

    assert names() == names("generation.max_input_tokens=2000", "cluster.engine.replicas=3", "cluster.jobs.cpu=1")
    assert names()[1] == names("cluster.gpu.count=2", "cluster.engine.args=[--enforce-eager]")[1]
    assert not {*names()} & {*names("cluster.images.engine=vllm/vllm-openai:v0.36.0")}


def test_a_site_can_replace_a_template_and_keeps_our_labels(write):
    write("own/inference_service.yaml.j2", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ name }}}\n")
    found, *_ = manifests(reference_work("kaniwara", "cluster.templates=own")[2])
    assert (found["kind"], found["metadata"]["labels"]["modelyard/registry"]) == ("ConfigMap", "registry")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {{ nmae }}", "'nmae' is undefined"),
        ("{{ name.__class__.__mro__ }}", "unsafe"),
        ("{% include '../conf/config.yaml' %}", "cannot be rendered"),
    ],
)
def test_a_sites_template_is_strict_and_sandboxed(write, text, message):
    write("own/_engine_pod.yaml.j2", text)
    with pytest.raises(InputError, match=message):
        reference_work("kaniwara", "cluster.templates=own")


@pytest.mark.parametrize(
    "override",
    ["cluster.engine.env.HF_TOKEN=hf_x", "cluster.engine.args=['--api-key=hf_x']", "cluster.secrets.hub=hf_x"],
)
def test_a_secret_is_refused_as_a_config_value_and_not_repeated(override):
    with pytest.raises(InputError) as caught:
        compose(["cluster=nvidia", override])
    assert "hf_x" not in caught.value.cause + caught.value.fix


def test_with_nothing_in_reach_a_run_says_so_and_a_plan_says_what_it_could_not_check(modelyard):
    modelyard.environment["HF_HUB_OFFLINE"] = "1"
    error = modelyard("submission=kaniwara", "quantization=fp8", status=1).stderr
    assert all(text in error for text in ("no Kubernetes cluster", "`plan`", "submission=demo"))
    planned = modelyard.record("plan", "submission=kaniwara")
    assert (planned["model_num_parameters"], planned["gpu"]["fits"], planned["service"]["reused"]) == (None,) * 3
    assert all(text in str(planned["warnings"]) for text in ("HF_HUB_OFFLINE", "no kubeconfig"))
    printed = yaml.safe_load_all(modelyard("plan", "submission=kaniwara", "--manifests").stdout)
    assert [each["kind"] for each in printed] == [
        "Job",
        "Job",
        *["InferenceService", "NetworkPolicy", "PodDisruptionBudget"] * 2,
    ]
    assert not modelyard.home.exists()


@pytest.mark.parametrize(
    ("family", "mode", "image"),
    [("llama", "fp8", "small"), ("llama", "none", "small"), ("stablelm", "fp8", "big"), ("stablelm", "none", "big")],
)
def test_only_a_job_that_needs_no_torch_gets_the_light_image(hub, tmp_path, family, mode, image):
    hub.repos["org/model"] = tiny.chat_model(tmp_path / "model", family)
    images = ["cluster.images.modelyard=big", "cluster.images.light=small"]
    plan = sketch("model.repo=org/model", "cluster=nvidia", "reward=likelihood", f"quantization={mode}", *images)
    assert container(upload_job(plan.model, plan.model.spec, plan.config, "r"))["image"] == image
    assert gateway(plan.config)[0]["spec"]["template"]["spec"]["containers"][0]["image"] == "small"


def test_by_default_pods_are_restricted_and_the_policy_cannot_shut_the_runner_out(service):
    _, policy, budget = manifests(service)
    assert policy["spec"]["ingress"] == [{"ports": [{"port": 8080, "protocol": "TCP"}]}]
    assert (budget["kind"], pod(service)["securityContext"]["runAsNonRoot"]) == ("PodDisruptionBudget", True)


def test_a_job_with_a_gpu_gets_the_groups_of_its_devices():
    job = reference_work("kaniwara", "cluster=amd", "cluster.engine.security_context={supplementalGroups:[44]}")[0]
    contexts = [pod(job.model_copy(update={"gpus": gpus}))["securityContext"] for gpus in (0, 1)]
    assert [context.get("supplementalGroups") for context in contexts] == [None, [44]]


@pytest.mark.parametrize("serving", ["kserve", "deployment"])
def test_every_engine_asks_for_the_key_and_no_uploader_has_it(serving):
    job, _, *services = reference_work(
        "kaniwara", f"cluster.serving={serving}", "cluster.engine.args=['--middleware=a.B']"
    )
    assert "modelyard-engine-key" not in json.dumps(manifests(job))
    for service in services:
        assert container(service)["args"][-1] == "--middleware=modelyard_agent.key_check.KeyCheck"
        assert {"secretName": "modelyard-engine-key"} in [volume.get("secret") for volume in pod(service)["volumes"]]
        is_mounted = any("key_check.py" in each.get("data", ()) for each in manifests(service))
        assert is_mounted == ("PYTHONPATH" in environment(service)) == (serving == "deployment")


def test_a_service_of_release_0_2_keeps_its_pod_and_its_objects(service):
    """With a further object it would count as gone, and its image may lack the agent."""
    stored = service.stored()
    del stored["has_a_key"]
    stored["cluster"] |= {
        "restricted": False,
        "disruption_budget": False,
        "network_policy": {"enabled": False, "allow": []},
    }
    (described,) = manifests(Service.of(stored))
    assert not re.search("modelyard.agent|modelyard-engine-key|securityContext", json.dumps(described))


def test_an_engine_keeps_the_image_that_it_was_tested_with(monkeypatch):
    def planned():
        return reference_work("kaniwara", "cluster.images.engine='team/engine:{version}'")[2]

    service = planned()
    monkeypatch.setattr("runner.config.cluster.__version__", "9.9")
    assert (container(service)["image"], planned().name != service.name) == (f"team/engine:{__version__}", True)


@pytest.mark.parametrize("bucket", ["modelyard", "my-bucket"])
def test_on_aws_a_bucket_that_anyone_may_own_is_refused_before_any_request(bucket, monkeypatch):
    asked = []
    monkeypatch.setattr("runner.storage.s3.S3Folder._call", lambda folder, *_, **__: asked.append(folder.uri))
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    *_, check = site_checks(compose([f"storage.uri=s3://{bucket}/models"]).config)
    assert (check.status, "anyone may own" in check.detail, asked) == ("failed", True, [])
    *_, check = site_checks(
        compose([f"storage.uri=s3://{bucket}/models", "storage.endpoint_url=http://localhost:9"]).config
    )
    assert check.status == "ok"
