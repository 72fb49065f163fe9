"""The estimators. Each has a `fit` that takes a `Sample` in metres and returns an `Estimate`."""
