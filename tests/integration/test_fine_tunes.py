import pytest

from testbed import fine_tunes
from tests.fine_tuned import BRIEF, sweep_checkpoints


@pytest.mark.exhaustive
def test_the_most_trained_checkpoint_wins_and_a_ruined_one_fails(modelyard, smollm, tmp_path, page):
    found = sweep_checkpoints(modelyard, smollm, tmp_path)
    page.goto(f"file://{found['report']}")
    assert page.locator("p").first.inner_text().startswith("Best: pirate-checkpoint-4_v1")
    assert page.get_by_alt_text("Loss against training step").count() == 1
    names = ["pirate-checkpoint-2_v1", "pirate-checkpoint-4_v1"]
    headings = [table.locator("th").all_inner_texts() for table in page.locator(".replies").all()]
    side_by_side = [row for row in headings if len(row) > 2]  # a faulty dialogue has a table of its own
    assert side_by_side == [["prompt", *names], ["user", *names], ["user", *names]]
    modelyard("teardown", "--all")
    assert "checkpoint-4_v1 did better than the rest" in modelyard("evaluate", *names).stdout, "from what was stored"

    (ruined,) = fine_tunes.train(smollm, tmp_path / "ruined", "pirate", 3e-2, [4])
    error = modelyard(f"model.repo={ruined}", *BRIEF, "fidelity.max_perplexity=null", status=1).stderr
    assert "bits for each byte" in error
    assert "'How do I boil an egg?' got" in error
