import os
import stat

from runner.runtime.textfile import save


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    file, link = tmp_path / "votes.csv", tmp_path / "latest.csv"
    file.touch(0o600)
    link.symlink_to(file)
    for path in (file, link):
        save(path, path.name)
        assert (file.read_text(), stat.S_IMODE(file.stat().st_mode), link.is_symlink()) == (path.name, 0o600, True)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save(pipe, "a,b")
        assert reader.read() == "a,b"
