"""Many strings in two flat arrays, which are small in memory and can be set aside on disk."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from leastwise.tables.store import Stored


@dataclass(frozen=True, slots=True)
class Strings:
    """UTF-8 `data`, cut at `offsets`."""

    offsets: Stored
    data: Stored

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        encoded = [text.encode(errors="replace") for text in texts]
        offsets = np.array([0, *accumulate(map(len, encoded))], dtype=np.int64)
        return cls(offsets, np.frombuffer(b"".join(encoded), np.uint8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        start, stop = self.offsets[index : index + 2]
        return self.data[start:stop].tobytes().decode(errors="replace")

    def to_list(self) -> list[str]:
        data, bounds = self.data[:].tobytes(), self.offsets[:].tolist()
        return [data[start:stop].decode(errors="replace") for start, stop in pairwise(bounds)]
