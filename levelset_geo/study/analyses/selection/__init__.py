"""Habitat selection: `covariates` read at the fixes and at what is `available`, and their tables."""
