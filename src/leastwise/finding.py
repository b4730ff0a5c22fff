"""A remark about the data or the model, in plain words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """What was found (`code`), in which columns, and a message with evidence and a next step."""

    code: str
    columns: tuple[str, ...]
    message: str

    def to_dict(self) -> dict[str, object]:
        return {"code": self.code, "columns": list(self.columns), "message": self.message}
