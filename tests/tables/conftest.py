import pytest

from leastwise.tables import parts, store
from leastwise.tables.sources import delimited


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def in_small_pieces(monkeypatch):
    """Treat a small file as a huge one is treated: many blocks and parts, most of them on disk."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    monkeypatch.setattr(parts, "PART_CELLS", 200)
    monkeypatch.setattr(store, "MEMORY_BYTES", 1_000)
