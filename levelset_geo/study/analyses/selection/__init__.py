"""Habitat selection: `covariates` read at the fixes and at what is `available`, and the tables made of them."""
