import pytest

from tests.unit.live.log import Log


@pytest.fixture
def log(request, tmp_path):
    if getattr(request, "param", None) == "postgres":
        request.getfixturevalue("postgres")
    return Log(tmp_path)
