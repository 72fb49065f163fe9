"""The statistics of habitat selection: selection ratios, resource-selection functions, and their means."""
