import pytest


@pytest.mark.exhaustive
def test_a_sweep_of_two_modes_is_two_jobs_and_two_services(site):
    sweep = ["-m", "submission=kaniwara", "quantization=fp8,w4a16", "generation.temperature=0.7,0.85,1.0"]
    records = site.json(*sweep, "reward=likelihood")["submissions"]
    assert [record["status"] for record in records] == ["deployed"] * 6
    events = site.admin.items("Event", fieldSelector="reason=SuccessfulCreate,involvedObject.kind=Job")
    assert len([event for event in events if event["involvedObject"]["name"].endswith("-uploader")]) == 2
    assert len(site.admin.all("apps/v1", "Deployment")) == len({r["service"]["name"] for r in records}) == 2
