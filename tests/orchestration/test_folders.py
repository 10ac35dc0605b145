"""Which submission a folder means, when it is touched, copied or saved over."""

import os
import shutil
from contextlib import contextmanager, nullcontext

import pytest

from runner import api
from runner.api import running
from runner.checkpoint.checkpoint import Checkpoint
from runner.planning.planner import Planner
from testbed import tiny
from tests.uploads import save_over


@pytest.fixture(autouse=True)
def planning_afresh(without_slow_parts, monkeypatch):
    monkeypatch.setattr(running, "Planner", Planner)


@pytest.fixture
def twins(tmp_path):
    """Two folders with the same name, sizes and times, and different weights."""
    folders = [tiny.chat_model(tmp_path / run / "chat", seed=seed) for seed, run in enumerate("ab")]
    for path in tmp_path.glob("[ab]/chat/*"):
        os.utime(path, (1, 1))
    return folders


@contextmanager
def as_release_1():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoint, "digest", property(lambda checkpoint: checkpoint.former_digest))
        yield


def run(world, folder, *overrides):
    record = world.run(f"model.repo={folder}", *overrides)
    assert record.status == "deployed", record.error
    return record


def touch(folder):
    for path in folder.iterdir():
        path.touch()


def test_the_same_bytes_are_the_same_submission_artifact_and_service(world, twins, tmp_path):
    first = run(world, twins[0])
    touch(twins[0])
    copy = shutil.copytree(twins[0], tmp_path / "elsewhere", copy_function=shutil.copy)
    for folder in (twins[0], copy):
        (forecast,) = world.call(api.plan, [*world.workshop.usual, f"model.repo={folder}"]).submissions
        again = run(world, folder)
        assert (forecast.action, again.action, again.submission_id) == ("keep", "keep", first.submission_id)
    assert (again.model_repo, len(world.cluster.starts)) == (str(copy), 1)


def test_two_copies_in_one_sweep_run_once(world, twins, tmp_path):
    copy = shutil.copytree(twins[0], tmp_path / "elsewhere")
    assert len(world.sweep(f"model.repo={twins[0]},{copy}")) == 1


@pytest.mark.parametrize("earlier", [as_release_1, nullcontext])
def test_other_bytes_get_their_own_artifact_whatever_their_times(world, twins, earlier):
    with earlier():
        first = run(world, twins[0])
    second = run(world, twins[1])
    assert (second.action, second.artifact.reused) == ("create", False)
    assert run(world, twins[0]).submission_id == first.submission_id
    save_over(twins[0], twins[1])
    assert run(world, twins[0]).submission_id == second.submission_id


def test_a_folder_that_was_saved_over_before_the_upgrade_is_a_new_submission(world, twins):
    with as_release_1():
        first = run(world, twins[0])
    save_over(twins[0], twins[1])
    second = run(world, twins[0])
    assert (second.action, second.artifact.uri != first.artifact.uri) == ("create", True)


def test_release_1s_wrong_artifact_is_not_kept(world, twins):
    with as_release_1():
        right, wrong = (run(world, folder) for folder in twins)
    assert right.artifact.uri == wrong.artifact.uri
    assert [run(world, folder).action for folder in twins] == ["keep", "create"]


@pytest.mark.parametrize("mode", ["none", "fp8"])
@pytest.mark.parametrize("since", ["untouched", "touched", "moved"])
def test_a_submission_of_release_1_keeps_its_id_and_then_follows_its_bytes(world, twins, tmp_path, mode, since):
    folder = twins[0]
    with as_release_1():
        first = run(world, folder, f"quantization={mode}")
    if since == "touched":
        touch(folder)
    elif since == "moved":
        folder = folder.rename(tmp_path / "moved")
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    for place in (folder, copy):
        again = run(world, place, f"quantization={mode}")
        assert (again.action, again.submission_id) == ("keep", first.submission_id)
    assert run(world, copy, f"quantization={mode}", "generation.top_k=7").artifact.uri == first.artifact.uri


def test_a_baseline_of_release_1_still_gates_a_new_mode(world, twins):
    with as_release_1():
        baseline = run(world, twins[0], "quantization=none")
    assert run(world, twins[0], "quantization=w4a16").fidelity.baseline == baseline.submission_id
