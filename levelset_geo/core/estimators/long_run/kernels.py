"""The four kernel sums that make up the long-run range, and the local convex hulls that give it edges."""

import numpy as np
from scipy.spatial import Delaunay

from ...arrays import Floats, Points
from .mesh import Kernel, Mesh
from .parameters import Scales
from .track import ScaledTrack

NAMES = ("exploring", "smooth", "site", "hull")
LEAST_OUTLINE = 1e-3  # so that a fix that lies in no hull keeps its time
FAINT = np.float32(1e-9)  # keeps ratios finite far from any mass


def kernel_sums(track: ScaledTrack, mesh: Mesh, scales: Scales, outline: Floats | None = None) -> Floats:
    """The density of each of the four kernels at each node, before they are weighted.

    The exploring kernel lies on fixes that were not revisited, the smooth one on all, the site kernel on
    those at sites, and the hull kernel on the revisited ones. An `outline` takes the place of the hulls.
    """
    uses = np.array([1 - track.revisited, np.ones_like(track.shares), track.at_site, track.revisited])
    masses, areas = mesh.binned(track.points, track.shares * uses), mesh.areas
    *free, hull = (Kernel(mesh, getattr(scales, name)) for name in NAMES)
    sums = {
        name: kernel.density(mass) if mesh.usable is None else _confined(kernel, mass, np.float32(1), areas)
        for name, kernel, mass in zip(NAMES, free, masses, strict=False)
    }
    if outline is None:
        hulls = local_hulls(track.references, mesh, sums["smooth"], scales.gap_fixes)
        outline = free[-1].density(hulls * Mesh(mesh.x, mesh.y).areas)
    return np.array([*sums.values(), _confined(hull, masses[-1], outline + np.float32(LEAST_OUTLINE), areas)])


def local_hulls(points: Points, mesh: Mesh, density: Floats, gap_fixes: float) -> Floats:
    """At each node, from 0 to 1, how surely it lies in the convex hull of neighbouring fixes.

    Those hulls are the Delaunay triangles. One that spans a gap is left out: it counts half where the
    `density` would put `gap_fixes` of the points in the square on its longest side. So hulls may be large in
    a thin fringe, and they change gradually as fixes are added.
    """
    # Corners beyond the mesh put every node in a triangle. Theirs are too long to count near any fix.
    corners = [(x, y) for x in mesh.x[[0, -1]] + [-1, 1] for y in mesh.y[[0, -1]] + [-1, 1]]
    triangles = Delaunay(np.vstack([points, corners]))
    vertices = triangles.points[triangles.simplices]
    sides = np.hypot(*(vertices - np.roll(vertices, 1, axis=1)).T).max(axis=0)
    squares = np.square(sides)[triangles.find_simplex(mesh.nodes())].reshape(density.shape)
    return (1 / (1 + (len(points) * density * squares / gap_fixes) ** 4)).astype(np.float32)


def _confined(kernel: Kernel, masses: Floats, outline: Floats | np.float32, areas: Floats) -> Floats:
    """A sum of kernels that keep within an outline and the support, and do not dip at their edges.

    As in Aaron's estimator, the density at x is divided by the part of the kernel there that lies inside.
    Each fix's kernel is then scaled to hold its whole mass.
    """
    shape = outline / (kernel.density(outline * areas) + FAINT)
    return shape * kernel.density(masses / (kernel.density(shape * areas) + FAINT))
