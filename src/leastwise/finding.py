"""A remark about the data or the model, in plain words."""

from collections.abc import Callable
from dataclasses import dataclass, field

from leastwise.remedy import Remedy, as_flags


@dataclass(frozen=True)
class Finding:
    """What was found (`code`) and in which columns, with the evidence and what to try."""

    code: str
    columns: tuple[str, ...]
    claim: str
    advice: str = ""  # what the remedy does, as a sentence with no full stop
    remedy: Remedy = field(default_factory=dict, hash=False)
    # From 0 to 1: about the share of the error, or of what the output says, that is in doubt.
    stake: float = field(default=0.0, compare=False, repr=False)

    def worded(self, spell: Callable[[Remedy], str]) -> str:
        if not self.remedy:
            return self.claim
        return f"{self.claim} {self.advice}: {spell(self.remedy)}"

    @property
    def message(self) -> str:
        """The claim and the advice, with the remedy as flags."""
        return self.worded(as_flags)

    def to_dict(self) -> dict[str, object]:
        return {
            "code": self.code,
            "columns": list(self.columns),
            "message": self.message,
            "remedy": dict(self.remedy),
        }
