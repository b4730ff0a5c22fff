"""What the data say of an unpenalised fit's coefficients: their covariance, and tests from it."""
