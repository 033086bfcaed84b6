"""From an estimator's result to answers in the data's own unit."""
