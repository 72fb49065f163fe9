"""The four kernel sums that make up the long-run range, and the local convex hulls that give it edges."""

import numpy as np
from scipy.spatial import Delaunay
from scipy.special import softmax

from ...arrays import Floats, Points
from .mesh import Kernel, Mesh
from .parameters import Scales
from .track import ScaledTrack

NAMES = ("exploring", "smooth", "site", "hull")
LEAST_OUTLINE = 1e-3  # so that a fix that lies in no hull keeps its time
LONGEST_SIDE = 1.0  # units; no side counts as longer, so a thin fringe goes on beyond the outermost fix
FAINT = np.float32(1e-9)  # keeps ratios finite far from any mass


def kernel_masses(track: ScaledTrack) -> Floats:
    """For each kernel (rows), the time of each fix that it may take; and in a last row, the time at dens.

    The exploring kernel lies on fixes that were not revisited, the site kernel on those at sites, and the
    smooth and hull kernels on all. A site that holds much of the whole time, such as a nest or a den, keeps
    that share of its fixes' time out of the mixture.
    """
    every = np.ones_like(track.shares)
    uses = np.array([1 - track.revisited, every, track.at_site, every])
    return track.shares * np.vstack([uses * (1 - track.fidelity), track.fidelity])


def mixture_weights(log_odds: Floats, totals: Floats) -> Floats:
    """What to multiply each of the `kernel_sums` by, given the `totals` of their masses (last axis)."""
    odds = softmax(np.concatenate([log_odds, np.zeros_like(log_odds[..., :1])], axis=-1), axis=-1)
    mixed, at_dens = (odds * totals[..., :-1]).sum(axis=-1, keepdims=True), totals[..., -1:]
    return np.concatenate([odds * (1 - at_dens) / mixed, np.ones_like(at_dens)], axis=-1)


def kernel_sums(track: ScaledTrack, mesh: Mesh, scales: Scales, detail: Floats | None = None) -> Floats:
    """For each row of `kernel_masses`, its density at each node. Any `detail` is added to the hulls."""
    areas, masses = mesh.areas, mesh.binned(track.points, kernel_masses(track))
    exploring, smooth, site, hull = (Kernel(mesh, getattr(scales, name)) for name in NAMES)
    sums = [
        kernel.density(mass) if mesh.usable is None else _confined(kernel, mass, np.float32(1), areas)
        for kernel, mass in zip([exploring, smooth, site, site], masses[[0, 1, 2, 4]], strict=True)
    ]
    hulls = local_hulls(track.references, mesh, sums[1], scales.gap_fixes)
    outline = site.density(hulls * Mesh(mesh.x, mesh.y).areas) + (0 if detail is None else detail)
    sums.insert(3, _confined(hull, masses[3], outline + np.float32(LEAST_OUTLINE), areas))
    return np.array(sums)


def local_hulls(points: Points, mesh: Mesh, density: Floats, gap_fixes: float) -> Floats:
    """At each node, from 0 to 1, how surely it lies in the convex hull of neighbouring fixes.

    Those hulls are the Delaunay triangles. One that spans a gap is left out: it counts half where the
    `density` would put `gap_fixes` of the points in the square on its longest side. So hulls may be large in
    a thin fringe, and they change gradually as fixes are added.
    """
    # Corners beyond the mesh put every node in a triangle.
    corners = [(x, y) for x in mesh.x[[0, -1]] + [-1, 1] for y in mesh.y[[0, -1]] + [-1, 1]]
    triangles = Delaunay(np.vstack([points, corners]))
    vertices = triangles.points[triangles.simplices]
    sides = np.hypot(*(vertices - np.roll(vertices, 1, axis=1)).T).max(axis=0)
    squares = np.square(sides.clip(max=LONGEST_SIDE))[mesh.triangles_at_nodes(vertices)]
    return (1 / (1 + (len(points) * density * squares / gap_fixes) ** 4)).astype(np.float32)


def _confined(kernel: Kernel, masses: Floats, outline: Floats | np.float32, areas: Floats) -> Floats:
    """A sum of kernels that keep within an outline and the support, and do not dip at their edges.

    As in Aaron's estimator, the density at x is divided by the part of the kernel there that lies inside.
    Each fix's kernel is then scaled to hold its whole mass.
    """
    shape = outline / (kernel.density(outline * areas) + FAINT)
    return shape * kernel.density(masses / (kernel.density(shape * areas) + FAINT))
