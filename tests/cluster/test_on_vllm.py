"""The kaniwara command with real vLLM in its pods, which stream from the store, with every guard turned on."""

import os

import pytest

from testbed import tiny
from testbed.minio import free_port
from tests.cluster.site import KANIWARA, pod_settings
from tests.vllm.engines import SHAPE, vllm_program

HARDENED = {
    "restricted": True,
    "disruption_budget": True,
    "network_policy": {"enabled": True, "allow": [{"ipBlock": {"cidr": "10.88.0.1/32"}}]},
    "gpu": {"match_nodes": True},
}
ON_A_CPU = {"VLLM_CPU_KVCACHE_SPACE": 1, "VLLM_CPU_OMP_THREADS_BIND": "nobind", "TORCH_COMPILE_DISABLE": 1}
"""Without the last, each new pod compiles its sampler for half a minute."""
WITH_NO_NETWORK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": 1}


def vllm_pods(hub):
    program, pods = vllm_program(), pod_settings([], hub)
    pods["volumes"].append({"name": "vllm", "hostPath": {"path": str(program.parent.parent)}})
    pods["volume_mounts"].append({"name": "vllm", "mountPath": str(program.parent.parent), "readOnly": True})
    env = pods["env"] | ON_A_CPU | WITH_NO_NETWORK
    uncompiled = ["sh", "-c", 'exec "$0" serve "$@" --enforce-eager', str(program)]  # the reward model too
    return pods | {"command": uncompiled, "memory_gib": 5, "env": env}


@pytest.mark.xdist_group("vllm")
def test_the_kaniwara_command_ends_deployed_on_vllm(site, kserve, tmp_path):
    if "MODELYARD_TEST_MOUNT_CODE" not in os.environ:
        pytest.skip("this mounts vLLM's environment from the node, which only the test bed has")
    site.hub.repos[KANIWARA] = tiny.chat_model(tmp_path / "mistral", "mistral", **SHAPE)
    site.hub.repos["org/reward"] = tiny.reward_model(tmp_path / "qwen3", "qwen3", head_dim=64, **SHAPE)
    site.configure("kserve", engine=vllm_pods(site.hub), request_timeout=120, **HARDENED)
    record = site.record("submission=kaniwara", "quantization=fp8", seconds=1200)
    name = record["submission_id"]
    assert (record["status"], record["stress"]["failed"]) == ("deployed", 0)
    assert "Runai Model Streamer" in site("logs", name, "--engine").stdout
    assert "POST /classify" in site("logs", name, "--reward").stdout
    kinds = [each.partition("/")[0] for each in site.admin.names()]
    assert [kinds.count(kind) for kind in ("Pod", "NetworkPolicy", "PodDisruptionBudget")] == [2, 2, 2]
    users = {pod["spec"]["securityContext"]["runAsUser"] for pod in site.admin.all("v1", "Pod")}
    assert users == {2000}

    checks = {check["name"]: check["status"] for check in site.json("doctor", "submission=kaniwara")["checks"]}
    assert checks.items() >= dict.fromkeys(("kserve", "gpus", "driver", "engines", "room"), "ok").items()
    shut_out = site("doctor", "submission=kaniwara", f"cluster.url=http://127.0.0.1:{free_port()}", status=1)
    assert "These checks failed: engines." in shut_out.stderr
    site("teardown", "--all", "--yes")
    assert site.admin.names() == []
