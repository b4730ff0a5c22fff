"""What losses and penalties share: a name, and perhaps one option of their own."""

from typing import Any, ClassVar, Self


class Parameterised:
    name: ClassVar[str]
    parameter: ClassVar[str | None] = None  # the option that sets its field of that name

    @classmethod
    def of(cls, options: Any) -> Self:
        """With its parameter taken from the attribute of that name, if that is set."""
        value = getattr(options, cls.parameter) if cls.parameter else None
        return cls() if value is None else cls(**{str(cls.parameter): value})

    @property
    def parameters(self) -> dict[str, float]:
        return {self.parameter: getattr(self, self.parameter)} if self.parameter else {}
