"""What an analyst would write in place of `leastwise fit FILE --target rings [--penalty l1]`."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X = pd.get_dummies(pd.read_csv(sys.argv[1]))
y = X.pop("rings")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
if sys.argv[2:] == ["l1"]:
    search = make_pipeline(StandardScaler(), LassoCV())
else:
    grid = {"ridge__alpha": 2 * len(y_train) * np.logspace(-6, 1, 30)}
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), grid)
print(search.fit(X_train, y_train).score(X_test, y_test))
