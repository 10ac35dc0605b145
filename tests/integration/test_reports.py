import csv
import io
from pathlib import Path

import pytest

from runner.registry.registry import Registry
from testbed.entered import enter

pytestmark = pytest.mark.long
HOSTILE = '=1+1 <script>document.title="run"</script> | <img src="https://example.com/x.png">'


def test_reports_work_offline_and_a_reply_stays_text(modelyard, server, tiny_model, page):
    registry, server.reply = Registry.open(), lambda body: HOSTILE
    stress = ["stress.requests=8", "stress.allow_identical_replies=true"]
    names = [enter(registry, "m", tiny_model, server.url, f"generation.top_k={k}", *stress) for k in (1, 2)]
    for name, server.seconds in zip(names, (0, 0.5), strict=True):
        path = modelyard.record("stress", name)["report"]
    assert Path(path).is_relative_to(modelyard.home)
    page.context.set_offline(True)
    page.goto(f"file://{path}")
    assert page.get_by_text(HOSTILE).count() == 6
    assert page.evaluate("[document.scripts.length, [...document.images].map(image => image.naturalWidth > 0)]") == [
        0,
        [True, True],
    ]
    assert "too few: needs 72 requests" in page.inner_text("main")
    page.goto(f"file://{modelyard.json('report', *names)['path']}")
    assert page.locator("th").all_inner_texts()[:3] == ["submission_id", "top_k", "status"]
    assert "beyond the noise" in page.inner_text("main")
    rows = list(csv.DictReader(io.StringIO(modelyard("report", *names, "--format=csv").stdout)))
    assert [row["sample_reply"] for row in rows] == [f"'{HOSTILE}"] * 2
    markdown = modelyard("report", names[0], "--format=markdown").stdout
    assert ("&lt;script&gt;" in markdown, "<script>" in markdown) == (True, False)
