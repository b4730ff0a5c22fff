import numpy as np
import pandas as pd
import pytest

import leastwise as lw


@pytest.mark.parametrize(
    ("step", "expected"), [("2D", "2024-02-20"), ("5h", "2024-01-06 05:00:00")]
)
def test_a_date_target_is_predicted_as_a_date(tmp_path, step, expected):
    due = pd.date_range("2024-01-01", periods=20, freq=step)
    lw.fit({"x": range(20), "due": due}, "due", penalty="none").model.save(tmp_path / "model.json")
    model, new = lw.load(tmp_path / "model.json"), {"x": [25]}
    assert model.predict(new) == [np.datetime64(expected)]
    assert (model.predict_interval(new) == np.datetime64(expected)).all()
    model.write_predictions(new, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == f"prediction\n{expected}\n"
