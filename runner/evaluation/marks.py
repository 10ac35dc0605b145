"""What a row says of its answers: which are bad, and which are masked so that no model learns them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from runner.errors import InputError

_GOOD_IF_TRUE = ("label", "labels", "kto_tag")
_TRAINED_IF_TRUE = ("train", "training")
_WEIGHTS = ("weight", "loss_weight")
_PARTS = ("content", "train_detail", "train_details")
"""These lists hold the stretches of a turn, and each stretch may be marked."""
_TRUTH = {
    **dict.fromkeys(("true", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "0", "0.0", "falsch", "faux", "falso", ""), False),
}
"""A spreadsheet writes these in its own language."""
_HARMLESS = frozenset(
    (
        *_GOOD_IF_TRUE,
        *_TRAINED_IF_TRUE,
        *_WEIGHTS,
        *_PARTS,
        *("tool_calls", "reasoning_content", "parallel_tool_calls", "tool_choice", "response_format", "logprobs"),
        *("stream", "stream_options", "store", "max_completion_tokens", "max_output_tokens", "chat_template_kwargs"),
        *("model_input", "reward_input", "model_output", "best_of"),
    )
)
_A_VERDICT = re.compile(
    r"(?:dis|un|in|non|up|down)?(?:"
    r"label|score|rating|reward|rank|grade|stars|good|bad|correct|wrong|prefer|chosen|reject|accept|approv|desir|like"
    r"|thumb|feedback|vote|win|better|best|worse|quality|helpful|safe|toxic|flag|verdict|mask|weight|loss|skip"
    r"|valid$|passed|success|hallucinat"
    r"|ignore|exclude|keep|truth|gold|ideal|expected|edit|revis|answer|response|output|completion|repl[yi])"
)
_A_VERDICTS_WORD = frozenset(
    (
        *("true", "false", "yes", "no", "good", "bad", "up", "down", "positive", "negative", "pass", "fail"),
        *("accepted", "rejected", "approved", "correct", "incorrect", "wrong", "like", "dislike"),
        *("passed", "failed", "liked", "disliked", "valid", "invalid", "unsafe", "thumbsup", "thumbsdown", "👍", "👎"),
    )
)
_ONLY_DESCRIBES = frozenset(("id", "ids", "model", "time", "tokens", "length", "len", "ms", "language", "window"))
_NUMBERS_ROWS = re.compile(r"(?i)(^|[^a-z])(id|idx|index|unnamed[:_] ?[01]|turns?|count|number)($|[^a-z])")
_OF_A_PAIR = re.compile(r"chosen|reject")
_OF_ANY_PART = ("type", "text", "value", "begin_offset", "end_offset")
_DEEPEST, _MOST_FIELDS = 5, 1000


def is_good(fields: Mapping[str, Any]) -> bool:
    """`fields` is a row or a turn. A turn of which a part is masked is no whole answer."""
    marks = [_truth(key, mark) for key in _GOOD_IF_TRUE if key in fields for mark in _listed(fields[key])]
    marks += [_truth(key, fields[key]) for key in _TRAINED_IF_TRUE if fields.get(key) not in (None, "")]
    marks += [_weight(key, fields[key]) > 0 for key in _WEIGHTS if fields.get(key) not in (None, "")]
    return all(marks) and all(map(is_good, _parts(fields)))


def has_a_blank_label(fields: Mapping[str, Any]) -> bool:
    """Its answer has not been found good."""
    return any(fields.get(key, True) in (None, "") for key in _GOOD_IF_TRUE)


class UnknownFields:
    """Refuses a field that reads like a verdict, or like another answer, since it could change the reference."""

    def __init__(self) -> None:
        self._values = defaultdict[tuple[str, ...], set[str]](set)

    def check(self, fields: Mapping[str, Any], is_a_pair: bool = False) -> None:
        """`fields` is a row or a turn. Beside a pair, a field such as `score_chosen` only describes one of the two."""
        for name, value in _leaves({key: fields[key] for key in fields if key not in _HARMLESS}, ()):
            words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(name)).lower())
            describes = (words or [""])[-1] in _ONLY_DESCRIBES or (is_a_pair and any(map(_OF_A_PAIR.search, words)))
            text = re.sub(r"[\s_]", "", str(value)[:40].lower())
            if text in _A_VERDICTS_WORD or (not describes and any(map(_A_VERDICT.match, words))):
                raise _refusal(name, f"is {value!r:.40}")
            if not describes and len(self._values) < _MOST_FIELDS and len(self._values[name]) < 3:
                self._values[name].add(text.removesuffix(".0"))
        for part in _parts(fields):
            self.check({key: part[key] for key in part if key not in _OF_ANY_PART})

    def check_the_whole_file(self) -> None:
        for name, values in self._values.items():
            if values in ({"0", "1"}, {"-1", "1"}) and not _NUMBERS_ROWS.search(name[-1]):
                raise _refusal(name, f"is always {' or '.join(sorted(values))}")


def _refusal(name: tuple[str, ...], what: str) -> InputError:
    return InputError(
        f"the field {'.'.join(name)[:80]} {what}, which may say which answer is a good one.",
        "Give each row `label: true` or `label: false`, or take the bad ones out. "
        f"Then, or if the field does not matter, set evaluation.ignore_fields=[{name[0][:80]}].",
    )


def _parts(fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    parts = (part for key in _PARTS for part in _listed(fields.get(key)) if isinstance(part, dict))
    return [{key: part[key] for key in part if part[key] is not None} for part in parts]


def _leaves(value: Any, name: tuple[str, ...], depth: int = 0) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            yield from _leaves(inner, (*name, str(key)), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for inner in value[:_MOST_FIELDS]:
            yield from _leaves(inner, name, depth + 1)
    elif value not in (None, "", []):
        yield name, value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _truth(key: str, mark: Any) -> bool:
    text = "" if mark is None else str(mark).strip().lower()
    if text not in _TRUTH:
        raise InputError(
            f"{key} is {mark!r:.40}, which is neither true nor false.",
            "Write true for a good answer and false for a bad one. "
            f"Only if the field does not say which answers are good, set evaluation.ignore_fields=[{key}].",
        )
    return _TRUTH[text]


def _weight(key: str, weight: Any) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise InputError(f"{key} is {weight!r:.40}, which is no number.", "Write 0 to mask it, or else 1.") from None
