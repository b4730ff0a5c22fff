import os
from pathlib import Path

import pytest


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
