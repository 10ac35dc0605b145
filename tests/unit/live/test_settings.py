import pytest

from runner.config.compose import compose
from runner.errors import InputError


def test_texts_are_kept_no_longer_than_their_replies():
    assert compose(["replies.keep=7d", "replies.keep_texts=true"]).config.replies.keep_texts == "7d"
    for settings in (["replies.keep_texts=31d"], ["replies.keep=null", "replies.keep_texts=1s"]):
        with pytest.raises(InputError, match=r"replies\.keep_texts cannot be longer than replies\.keep"):
            compose(settings)
