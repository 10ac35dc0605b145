import os

from tests.cluster.site import KANIWARA, pod_settings


def test_a_submission_is_run_and_uploaded_without_torch(site, light_python):
    jobs, folder = pod_settings([], site.hub), str(light_python.parents[1])
    if os.environ.get("MODELYARD_TEST_MOUNT_CODE"):
        jobs["volumes"].append({"name": "light", "hostPath": {"path": folder}})
        jobs["volume_mounts"].append({"name": "light", "mountPath": "/light", "readOnly": True})
        jobs["command"] = ["/light/bin/python"]
    site.configure(jobs=jobs).python = light_python
    record = site.record(f"model.repo={KANIWARA}", "cluster=nvidia", "reward=likelihood", "quantization=fp8")
    assert record["status"] == "deployed"
