"""`SignalClassifier` and `SignalRegressor`, and what they share."""
