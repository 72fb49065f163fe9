"""The Brownian bridge: where an animal was between its fixes.

Each step of the track gets a `variance` of motion and becomes a row of Gaussians. `estimate` adds them up
with `surfaces.variable_kernels`, and draws the isopleths.

The variance of motion maximises the likelihood of every other fix, given its two neighbours. Each sliding
window has at most one break, chosen by BIC, and a step takes its mean over the windows that hold it between
their margins.

There is no extent or cell size to choose: the density is held on lattices near the track, each as fine as
the bridges on it, so a roost is resolved within a flyway. They take at most about 100 MB for a group, and
400 MB while they are made. Where that is too little, the narrowest bridges are widened, and the report's
Methods says by how much.
"""

from .estimate import fit

__all__ = ["fit"]
