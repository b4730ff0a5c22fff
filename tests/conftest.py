import os
import zlib
from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Cases are picked by a hash, since a stride could always meet one value of a parameter."""
    for item in items:
        marker = item.get_closest_marker("sampled")
        if marker and zlib.crc32(item.name.encode()) % marker.args[0]:
            item.add_marker(pytest.mark.long)


def unavailable(reason):
    """Skip on a user's machine; fail where everything is meant to run."""
    if os.environ.get("LEASTWISE_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("LEASTWISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("set LEASTWISE_TEST_DATA to the folder of reference tables")
    return Path(folder)
