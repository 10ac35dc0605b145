import shutil
import subprocess

import pytest

from tests.command import ROOT

pytestmark = pytest.mark.long
STORY = 'memory_template: ""\nprompt_template: ""\nbot_template: "{message}"\nuser_template: "{message}"\n'
STORY += 'response_template: "A:"\ntruncate_by_message: false\n'
PLAN = ["plan", "fleet=prod", "--base", "main"]


def git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True, capture_output=True
    )


@pytest.fixture(autouse=True)
def repository(write, hub, tiny_model):
    hub.repos["org/tiny"] = tiny_model
    write("conf/formatter/story.yaml", STORY)
    write("conf/cluster/nvidia.yaml", "defaults: [_nvidia]\ncluster: {gpu: {cost_per_hour: 2.5}}\n")
    shared = "model: {repo: org/tiny}\ncluster: nvidia\nreward: likelihood\n"
    write("conf/submission/one.yaml", shared + "formatter: story\n")
    write("conf/submission/two.yaml", shared + "formatter: story\nquantization: none\n")
    write("conf/submission/three.yaml", shared)
    write("conf/fleet/prod.yaml", "submissions: [one, two, three]\n")
    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "--message=first")


def test_an_edit_to_a_shared_file_shows_in_every_submission_that_uses_it(modelyard, write):
    write("conf/formatter/story.yaml", STORY.replace("A:", "| <b>@all`"))
    plan = modelyard.json(*PLAN)
    change = {"formatter.response_template": ["A:", "| <b>@all`"]}
    assert [(each["name"], each["action"], each.get("changes")) for each in plan["submissions"]] == [
        ("one", "create", change),
        ("two", "create", change),
        ("three", "keep", {}),
        ("one", "retire", None),
        ("two", "retire", None),
    ]
    assert all(each["artifact"]["reused"] and each["service"]["reused"] for each in plan["submissions"][:3])
    comment = modelyard(*PLAN, "--format", "markdown").stdout
    assert "| two | formatter.response_template | A: | \\| &lt;b&gt;@\u200ball\\` |" in comment
    assert not modelyard.home.exists()


def test_gpus_and_cost_before_and_after(modelyard, write):
    write("conf/fleet/prod.yaml", "submissions: [one, three]\n")
    assert "GPUs: 2 → 1. Cost per hour: 5.00 → 2.50" in modelyard(*PLAN, "--format=markdown").stdout
    assert "git could not read the base" in modelyard("plan", "fleet=prod", "--base=--help", status=2).stderr


def test_a_store_that_the_change_names_is_sent_nothing(modelyard, hub, write):
    write("conf/cluster/nvidia.yaml", f"defaults: [_nvidia]\nstorage:\n  endpoint_url: {hub.url}\n")
    modelyard.environment |= {"AWS_ACCESS_KEY_ID": "marked", "AWS_SECRET_ACCESS_KEY": "marked"}
    assert "is new in this change" in modelyard(*PLAN).stdout
    assert hub.authorized == []


def test_check_names_each_file_and_line_with_no_network(modelyard, hub, write):
    assert "files are valid" in modelyard("check").stdout
    write("conf/formatter/story.yaml", STORY.replace("A:", "{oops}"))
    write("conf/submission/three.yaml", "model: {repo: org/tiny}\ngeneration: {max_input_tokens: 9000}\n")
    found = {(each["file"], each["line"]) for each in modelyard.json("check", status=1)["problems"]}
    assert found >= {("conf/formatter/story.yaml", 5), ("conf/submission/three.yaml", 1)}
    modelyard.environment["GITHUB_ACTIONS"] = "true"
    assert "::error file=conf/formatter/story.yaml,line=5::" in modelyard("check", status=1).stdout
    assert hub.reads == []


def test_the_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    result = subprocess.run(
        ["actionlint", ROOT / "runner/starter/workflows/modelyard.yml"], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, "")


def test_traffic_is_compared_with_the_base_where_the_registry_does_not_know_the_fleet(modelyard, write):
    members = "submissions: [one, {name: '<b>@all', submission: two}]\n"
    write("conf/fleet/prod.yaml", members + "aliases: {chat: {one: 70, '<b>@all': 30}}\n")
    git("commit", "--all", "--message=second")
    write("conf/fleet/prod.yaml", members + "aliases: {chat: {one: 1, '<b>@all': 99}}\n")
    comment = modelyard(*PLAN, "--format=markdown").stdout
    assert comment.startswith("### Modelyard plan\n\n#### Traffic\n\n**The alias chat moves traffic.**")
    assert "| one | - | 70% | 1% |\n| &lt;b&gt;@\u200ball | - | 30% | 99% |" in comment
    assert "<b>" not in comment


def test_shares_before_are_unknown_if_the_base_is_not_valid(modelyard, write):
    write("conf/fleet/prod.yaml", "submissions: [nobody]\n")
    git("commit", "--all", "--message=broken")
    write("conf/fleet/prod.yaml", "submissions: [one]\naliases: {chat: one}\n")
    (alias,) = modelyard.json(*PLAN)["aliases"]
    (member,) = alias["members"]
    assert (alias["action"], member["before_percent"], member["after_percent"]) == ("unknown", None, 100)
