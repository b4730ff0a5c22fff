"""Write the model files in this folder, and their answers. Run it with leastwise 0.1.0 only."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import leastwise as lw

HERE = Path(__file__).parent
PLAIN = ["area", "age", "district", "garden", "listed"]
FITS = {
    "ridge": {"target": "price", "features": PLAIN},
    "lasso": {"target": "price", "features": PLAIN, "penalty": "l1", "strength": 4},
    "elastic-weighted": {"target": "price", "features": PLAIN, "penalty": "elastic"}
    | {"weights": "rooms"},
    "exact-intervals": {"target": "price", "features": PLAIN, "penalty": "none"},
    "exact-intervals-imputed": {"target": "price", "features": PLAIN, "penalty": "none"}
    | {"missing": "impute", "weights": "rooms", "reference": {"district": "west"}},
    "no-intervals": {"target": "price", "features": PLAIN, "strength": 0.1}
    | {"folds": 0, "holdout": 0},
    "no-intercept": {"formula": "price ~ district + area - 1", "penalty": "none"},
    "descent-unscaled": {"target": "price", "features": ["rooms", "garden"], "solver": "gd"}
    | {"epochs": 50, "standardize": False},
    "mae": {"target": "price", "features": PLAIN, "loss": "mae"},
    "quantile-splines": {"target": "price", "features": PLAIN, "loss": "quantile"}
    | {"quantile": 0.9, "splines": True, "strength": 1e-4},
    "huber-log": {"formula": "log(price) ~ log(area) + age + district", "loss": "huber"},
    "mae-log": {"formula": "log(price) ~ area + garden", "loss": "mae"},
    "log1p-products": {"formula": "log1p(price) ~ area * district + log1p(age):garden"},
    "sqrt-powers": {"formula": "sqrt(price) ~ poly(age, 3) + sqrt(area) + C(rooms) * garden"}
    | {"penalty": "none"},
    "spline-products": {"formula": "price ~ spline(area) * garden + spline(age) + area:age"},
    "logistic-text": {"target": "sold", "features": PLAIN},
    "logistic-boolean": {"formula": "garden ~ spline(area) + district", "penalty": "none"},
    "logistic-numbers": {"target": "floors", "features": PLAIN, "penalty": "l1"},
    "spellings": {"target": "price", "features": [*PLAIN, "rate"], "na": ["-200", "unknown"]},
}


def homes(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.lognormal(4.5, 0.3, rows).round(1),
            "age": rng.integers(0, 80, rows).astype(float),
            "rooms": rng.integers(1, 5, rows),
            "district": rng.choice(["north", "Süd", "west", "007"], rows, p=[0.5, 0.3, 0.15, 0.05]),
            "garden": rng.random(rows) < 0.4,
            "listed": np.datetime64("2023-01-01") + rng.integers(0, 700, rows),
            "rate": rng.uniform(1, 6, rows).round(2),
        }
    )
    worth = 2 * frame.area - frame.age + 40 * (frame.district == "west") + 25 * frame.garden
    frame["price"] = ((worth + 100) * rng.lognormal(0, 0.1, rows)).round(1)
    frame["sold"] = np.where(worth / 40 + rng.logistic(size=rows) > 4, "yes", "no")
    frame["floors"] = 1 + (frame.area / 15 + rng.logistic(size=rows) > 6)
    for name in ("age", "district"):
        frame.loc[rng.random(rows) < 0.1, name] = None
    return frame


def save_continental(frame, path):
    spelled = frame.assign(rate=[f"{rate}%".replace(".", ",") for rate in frame.rate])
    spelled["age"] = frame.age.fillna(-200)
    spelled["district"] = frame.district.fillna("unknown")
    spelled.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y")


def main(continental):
    assert lw.__version__ == "0.1.0"
    train, new = homes(90, 0), homes(12, 1)
    new.loc[0, "district"], new.loc[1, "area"], new.loc[2, "listed"] = "harbour", None, None
    new.loc[3, "area"], new.loc[4, "age"], new.loc[5, "rooms"] = 2000, 9999, 9
    new.loc[6, "age"] = new.loc[7, "district"] = None
    new.to_csv(HERE / "rows.csv", index=False)
    save_continental(new, HERE / "rows-continental.csv")
    save_continental(train, continental)
    lines = []
    for name, options in FITS.items():
        spelled = name == "spellings"
        lw.fit(continental if spelled else train, **options).model.save(HERE / f"{name}.json")
        model, rows = lw.load(HERE / f"{name}.json"), f"rows{'-continental' * spelled}.csv"
        interval = 0.9 if model.parameters.intervals else None
        answers = {key: each.tolist() for key, each in model.answers(HERE / rows, interval).items()}
        case = {"model": f"{name}.json", "rows": rows, "interval": interval, "answers": answers}
        lines.append(json.dumps(case) + "\n")
    (HERE / "answers.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.PredictionWarning)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "train.csv"))
