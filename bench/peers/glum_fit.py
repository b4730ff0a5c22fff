"""One glum estimator, timed in an interpreter that has glum."""

import json
import pickle
import sys
from pathlib import Path

import glum

sys.path.insert(0, str(Path(__file__).parent.parent))
from timing import timed, warmed

settings, data, is_timed = pickle.load(sys.stdin.buffer)
kind = glum.GeneralizedLinearRegressorCV if "cv" in settings else glum.GeneralizedLinearRegressor
model = kind(**settings)
seconds, _ = warmed(lambda: model.fit(**data)) if is_timed else timed(lambda: model.fit(**data), 0)
print(json.dumps({"seconds": seconds, "weights": [float(model.intercept_), *model.coef_.tolist()]}))
