import pytest

from tests.unit.live.log import Log


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)
