import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="package")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="package")
def frame():
    """A table with gaps, and a level that appears only in its last rows."""
    random, rows = np.random.default_rng(0), 12_000
    x, z = random.normal(size=(2, rows))
    town = random.choice(["Ash", "Elm", "Oak"], rows)
    town[-30:] = "Yew"
    y = 2 * x + (town == "Elm") + random.normal(size=rows)
    z[::50] = np.nan
    return pd.DataFrame({"x": x, "z": z, "town": town, "y": y})
