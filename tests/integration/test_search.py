"""A search from the command line, on the real engine with a real reward model as its judge."""

import pytest

from tests.command import QUICK


@pytest.mark.exhaustive
def test_a_search_prints_a_file_that_deploys_its_winner(modelyard, tiny_model, tiny_reward, write):
    fixed = [f"model.repo={tiny_model}", *QUICK, "reward=default", f"reward.repo={tiny_reward}"]
    fixed += ["reward.max_input_tokens=96", "evaluation.replies=4", "evaluation.control_length=false"]
    searched = ["search=tpe", "search.trials=3", "search.keep=1", "generation.temperature=interval(0.5,1.3)"]
    write("conf/sweep/tune.yaml", f"overrides: {[*fixed, *searched, 'generation.top_k=20,40,80']}")
    modelyard("check")
    assert len(modelyard.json("plan", "sweep=tune")["submissions"]) == 4
    said = modelyard("sweep=tune").stdout
    assert len(modelyard.processes("runner.engine")) == 2, "one for all the trials, and the reward model's"
    found = modelyard.json("sweep=tune")
    search = found["search"]
    assert said.endswith(f"{search['submission_file']}\n{found['fleet_change']}")
    write("conf/submission/winner.yaml", search["submission_file"])
    assert modelyard.record("submission=winner")["submission_id"] == search["winner"]
