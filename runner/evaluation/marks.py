"""What a row says of its answers: which are bad, and which are masked so that no model learns them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.errors import InputError

_GOOD_IF_TRUE = ("label", "labels", "kto_tag", "train", "training")
_WEIGHTS = ("weight", "loss_weight")
_PARTS = ("content", "train_detail", "train_details")
"""These lists hold the stretches of a turn, and each stretch may be marked."""
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "": False}
_HARMLESS = frozenset(
    (
        *_GOOD_IF_TRUE,
        *_WEIGHTS,
        *_PARTS,
        *("tool_calls", "reasoning_content", "parallel_tool_calls", "tool_choice", "response_format", "logprobs"),
        *("stream", "stream_options", "store", "max_completion_tokens", "max_output_tokens", "chat_template_kwargs"),
        *("model_input", "reward_input", "model_output", "best_of"),
    )
)
_A_VERDICT = re.compile(
    r"label|score|rating|reward|rank|grade|stars|good|bad|correct|wrong|prefer|chosen|reject|accept|approv|desir|like"
    r"|thumb|feedback|vote|win|better|best|worse|quality|helpful|safe|toxic|flag|verdict|mask|weight|loss|skip"
    r"|ignore|exclude|keep|truth|gold|ideal|expected|edit|revis|answer|response|output|completion|repl[yi]"
)
_A_VERDICTS_WORD = frozenset(
    (
        *("true", "false", "yes", "no", "good", "bad", "up", "down", "positive", "negative", "pass", "fail"),
        *("accepted", "rejected", "approved", "correct", "incorrect", "wrong", "like", "dislike"),
        *("thumbs_up", "thumbs_down", "👍", "👎"),
    )
)
_ONLY_DESCRIBES = frozenset(("id", "ids", "model", "time", "tokens", "length", "len", "ms", "language", "window"))
_OF_A_PAIR = re.compile(r"chosen|reject|prefer")
_DEEPEST = 4


def is_good(fields: Mapping[str, Any]) -> bool:
    """`fields` is a row or a turn. A turn of which a part is masked is no whole answer."""
    marks = [_truth(key, mark) for key in _GOOD_IF_TRUE if key in fields for mark in _listed(fields[key])]
    marks += [_weight(key, fields[key]) > 0 for key in _WEIGHTS if fields.get(key) not in (None, "")]
    parts = [part for key in _PARTS for part in _listed(fields.get(key)) if isinstance(part, dict)]
    return all(marks) and all(is_good({key: part[key] for key in part if part[key] is not None}) for part in parts)


def refuse_unknown_marks(fields: Mapping[str, Any], where: str, is_a_pair: bool) -> None:
    """A field that reads like a verdict, or like another answer, could change which answer is the reference."""
    for name, value in _leaves({key: fields[key] for key in fields if key not in _HARMLESS}, ()):
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(name)).lower())
        if is_a_pair and any(map(_OF_A_PAIR.search, words)):
            continue
        is_named_so = any(map(_A_VERDICT.match, words)) and words[-1] not in _ONLY_DESCRIBES
        if is_named_so or str(value).strip().lower() in _A_VERDICTS_WORD:
            raise InputError(
                f"{where}: the field {'.'.join(name)[:80]} is {value!r:.40}, which may say which answer is a good one.",
                "Mark each bad answer with `label: false`, or take its row out. "
                f"If the field does not matter, set evaluation.ignore_fields=[{name[0][:80]}].",
            )


def _leaves(value: Any, name: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and len(name) < _DEEPEST:
        for key, inner in value.items():
            yield from _leaves(inner, (*name, str(key)))
    elif value not in (None, "", []):
        yield name, value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _truth(key: str, mark: Any) -> bool:
    """An answer whose mark is blank has not been found good."""
    text = "" if mark is None else str(mark).strip().lower()
    if text not in _TRUTH:
        raise InputError(
            f"{key} is {mark!r:.40}, which is neither true nor false.",
            f"Write true or false. If the field does not matter, set evaluation.ignore_fields=[{key}].",
        )
    return _TRUTH[text]


def _weight(key: str, weight: Any) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise InputError(f"{key} is {weight!r:.40}, which is no number.", "Write 0 to mask it, or else 1.") from None
