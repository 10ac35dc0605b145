import pytest

from runner.cli.short_ids import ids_meant_by
from runner.registry.ids import submission_id


@pytest.mark.parametrize(
    ("repo", "version", "expected"),
    [
        ("ChaiML/Kaniwara-Japan-Future-RPG260223150837_sft", 10, "chaiml-kaniwara-japan-fu_433_v10"),
        ("ChaiML/02f4-69d4-linear-w01-FP8", 9, "chaiml-02f4-69d4-linear_30131_v9"),
        ("Qwen/Qwen3-235B-A22B-Instruct-2507", 24, "qwen-qwen3-235b-a22b-i_47730_v24"),
        ("distilbert/distilgpt2", 1, "distilbert-distilgpt2_v1"),
        ("a" * 29, 1, "a" * 29 + "_v1"),
    ],
)
def test_the_id_table(repo, version, expected):
    assert submission_id(repo, version) == expected


IDS = ["org-knight_v1", "org-knight_v12", "big-org-knight_v1", "big-org-knight_v3", "org-pirate_47351_v2"]


@pytest.mark.parametrize(
    ("short", "meant"),
    [
        ("org-knight_v1", ["org-knight_v1"]),
        ("pir", ["org-pirate_47351_v2"]),
        ("v2", ["org-pirate_47351_v2"]),
        ("47351_v2", ["org-pirate_47351_v2"]),
        ("big_v1", ["big-org-knight_v1"]),
        ("knight_v1", ["org-knight_v1", "big-org-knight_v1"]),
        ("org-knight_v3", []),
        ("pir_v1", []),
        ("473", []),
        ("pirate_4735_v2", []),
        ("rate", []),
        (".*", []),
        ("", []),
    ],
)
def test_short_forms(short, meant):
    assert ids_meant_by(short, IDS) == meant
