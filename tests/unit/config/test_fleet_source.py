import subprocess

import pytest

from runner.config.fleet import sources_of


def clone(folder, origin):
    (folder / "conf/fleet").mkdir(parents=True)
    for arguments in (["init", "--quiet"], ["remote", "add", "origin", origin]):
        subprocess.run(["git", "-C", folder, *arguments], check=True)
    return folder / "conf/fleet"


@pytest.mark.parametrize(
    "origin",
    [
        "https://git.example.com/team/config",
        "https://ci:marked-token@git.example.com/Team/config.git/",
        "https://ci:marked/token@git.example.com/team/config.git",
        "https://git.example.com/team/config.git?private_token=marked",
        "git@git.example.com:team/config.git",
        "ssh://git@git.example.com:2222/team/config.git",
    ],
)
def test_every_clone_has_one_name_which_holds_no_secret(tmp_path, origin):
    folder = clone(tmp_path / "clone", origin)
    assert sources_of(folder) == ("git.example.com/team/config/conf/fleet", str(folder))


def test_a_clone_of_a_folder_has_that_folders_name(tmp_path):
    (first := tmp_path / "First/conf/fleet").mkdir(parents=True)
    assert sources_of(first) == (str(first),) == sources_of(clone(tmp_path / "clone", str(tmp_path / "First")))[:1]
