"""The method `akde`: a `bandwidth` from the movement model, the debiased `surface`, and its `estimate`.

With weights w that sum to 1, and the model's covariance S and correlation rho_ij between fixes, each kernel
has the covariance h^2 S, where h^2 minimises

    sum_ij w_i w_j / (2 (1 - rho_ij + h^2)) - 2 / (2 + h^2).

The kernels' sum is too wide by the factor 1 - sum_ij w_i w_j rho_ij + h^2. Each level is drawn at the
contour whose area is the plain one's over that factor. With a support, the debiased density is cut to the
polygon and scaled to hold all use, and the interval ends at its area.

An outlier that is over four of the range's standard deviations from every other fix gets no kernel.

With the effective sample size N, and q_a(n) the quantile a of chi-squared(2n) / 2n, the interval runs from
area / q_0.975(N) to area / q_0.025(cN). The share c was set on simulated tracks, and is 0.45, 0.6 and 0.7
at N = 5, 20 and 100. ctmm's interval runs from area * q_0.025(N) to area * q_0.975(N).
"""

from .estimate import fit, optimally_weighted

__all__ = ["fit", "optimally_weighted"]
