"""The difference between the tensors that a checkpoint has and those that its architecture needs."""

from collections.abc import Mapping

from pydantic import BaseModel

from runner.units import some_of

Shape = tuple[int, ...]
Shapes = Mapping[str, Shape | None]
"""A packed weight's shape is None if its format does not show it."""


class Audit(BaseModel):
    missing: list[str] = []
    misshapen: dict[str, tuple[Shape, Shape]] = {}
    """Each tensor has the shape that was found, and then the one that is needed."""
    unexplained: list[str] = []
    tied: tuple[str, str] | None = None
    """These are the names of the embedding and of the head, if the config says that they are one tensor."""
    not_checked_because: str | None = None
    needs_full_install: bool = False
    """Whether only transformers can judge these tensors."""

    @property
    def faults(self) -> int:
        return len(self.missing) + len(self.misshapen) + len(self.unexplained)

    def described(self) -> str:
        shapes = [f"{name} is {list(found)}, not {list(needed)}" for name, (found, needed) in self.misshapen.items()]
        parts = [
            self.missing and f"it lacks {some_of(self.missing)}",
            some_of(shapes),
            self.unexplained and f"there is no place for {some_of(self.unexplained)}",
        ]
        return "; ".join(str(part) for part in parts if part)


def compare(found: Shapes, needed: Mapping[str, Shape], tied: tuple[str, str] | None = None) -> Audit:
    """Of a tied pair, either tensor will do for both."""
    embedding, head = tied or ("", "")
    optional = embedding if head in found else head
    return Audit(
        missing=[name for name in needed if name not in found and name != optional],
        misshapen={
            name: (shape, needed[name])
            for name, shape in found.items()
            if name in needed and shape is not None and shape != needed[name]
        },
        unexplained=[name for name in found if name not in needed],
        tied=tied,
    )
