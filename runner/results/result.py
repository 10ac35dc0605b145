"""What every stage's result has in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from runner.errors import ModelyardError


class Figures(BaseModel):
    """A record, or a part of one. `part.name` is the typed value, and `part["name"]` is what the JSON has."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def __getitem__(self, name: str) -> Any:
        return self.model_dump(mode="json", exclude_unset=True, include={name})[name]

    def __contains__(self, name: str) -> bool:
        return name in self.model_fields_set

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def as_json(self) -> dict[str, Any]:
        """Leaves out the fields that do not apply, such as `capacity` in a smoke test."""
        return self.model_dump(mode="json", exclude_unset=True)


class Result(Figures):
    field: ClassVar[str]
    """The record's field that holds it."""

    key: str | None = None
    """Names the inputs that it was measured with."""


class Gate(Figures):
    """A stage's verdict on its result, by the limits in the config."""

    name: str
    """The record's field that holds the result."""
    passed: bool
    reason: str | None
    fix: str | None

    @classmethod
    def on(cls, result: Result, failure: ModelyardError | None) -> Self:
        reason, fix = (failure.cause, failure.fix) if failure else (None, None)
        return cls(name=result.field, passed=failure is None, reason=reason, fix=fix)

    @property
    def reason_for_a_review(self) -> str:
        """A reason's later lines quote conversations, which must not be posted on a pull request."""
        return (self.reason or "").partition("\n")[0]

    @property
    def error(self) -> ModelyardError:
        return ModelyardError(self.reason or "", self.fix or "")


@dataclass(frozen=True)
class Verdict:
    """What judging a result comes to."""

    gate: Gate | None = None
    """None if the config sets no limit on this result."""
    revised: Result | None = None
    """The result again, if judging has added to it, as a comparison with a baseline does."""
    evidence: Result | None = None
    """What a live submission's record should show beside this gate, if a trial of its own services fails it."""

    @property
    def failed(self) -> bool:
        return self.gate is not None and not self.gate.passed
