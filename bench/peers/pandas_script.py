"""What an analyst would write in place of `leastwise fit FILE --target rings`."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X = pd.get_dummies(pd.read_csv(sys.argv[1]), drop_first=True)
y = X.pop("rings")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
grid = {"ridge__alpha": 2 * len(y_train) * np.append(0, np.logspace(-6, 1, 30))}
pipeline = make_pipeline(StandardScaler(), Ridge())
search = GridSearchCV(pipeline, grid, scoring="neg_root_mean_squared_error").fit(X_train, y_train)
print(search.best_params_, search.score(X_test, y_test))
