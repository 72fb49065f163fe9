"""From fixes and a rule for neighbours to hulls, in bounded pieces on threads."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, Mask, Points
from ..tracks.spacing import coordinate_precision
from ..work import checkpoint, chunks, in_parallel
from .chains import outer_members, runs, tighten, unpack
from .neighbours import BLOCK_ROOTS, Block, Rule
from .search import Members, Search, batches
from .shapes import Chains, Hulls, Sites

TASK_ROOTS = 4096  # for a thread at a time
BATCH_MEMBERS = 60_000  # of blocks that are wrapped together


@dataclass(frozen=True)
class Neighbourhoods:
    """For each root, the hull of its neighbours, their weight and the squared radius of their ball."""

    hulls: Hulls
    count: Floats
    reach: Floats


def local_hulls(fixes: Floats, roots: Floats, rule: Rule, weights: Floats | None = None) -> Neighbourhoods:
    """Find each root's neighbours among fixes that are in order of x and y, and wrap them.

    A third column of `fixes` and `roots`, such as scaled time, counts in distances but not in hulls.
    """
    search = Search(np.ascontiguousarray(fixes), np.ascontiguousarray(roots), rule, weights)
    return _neighbourhoods(search, *Sites.of(fixes))


def hulls_among(sites: Sites, kept: Integers, roots: Points, rule: Rule) -> Hulls:
    """The hulls of neighbours among the `kept` sites, ascending. They can join others on all the sites."""
    fixes = np.column_stack([sites.x.take(kept), sites.y.take(kept)])
    return _neighbourhoods(Search(fixes, roots, rule), sites, kept).hulls


def _neighbourhoods(search: Search, sites: Sites, site_of: Integers) -> Neighbourhoods:
    roots = search.roots
    reach, count = np.zeros((2, len(roots)))

    def build(task: Block) -> list[tuple[Integers, Hulls]]:
        """The hulls of some roots. Blocks are wrapped many at a time, since each call has a fixed cost."""
        built = []
        for batch in batches(search.members(task), lambda members: len(members.fixes), BATCH_MEMBERS):
            checkpoint()
            found = Members.joined(batch)
            reach[found.roots], count[found.roots] = found.reach, found.weight
            block, site = np.repeat(np.arange(len(found.sizes)), found.lengths), site_of.take(found.fixes)
            hulls = wrap(sites, roots.take(found.roots, 0)[:, :2], found.sizes, block, site, found.bits)
            built.append((found.roots, hulls))
        return built

    tasks = list(search.divide(search.everything(), TASK_ROOTS))
    which, parts = zip(*(piece for pieces in in_parallel(build, tasks) for piece in pieces), strict=True)
    order = np.empty(len(roots), dtype=np.intp)
    order[np.concatenate(which)] = np.arange(sum(map(len, which)))  # the last of a root's hulls stands
    return Neighbourhoods(Hulls.joined(parts, order), count, reach)


def wrap(
    sites: Sites, roots: Points, sizes: Integers, block: Integers, site: Integers, bits: Integers
) -> Hulls:
    """The hulls of roots that come in blocks of `sizes`, each at most 64.

    The members are listed in order of block and site, with a bit for each root that has them.
    """
    if not len(site):
        empty = Chains(site.astype(np.int32), *np.zeros((2, len(roots)), dtype=np.intp))
        return Hulls(sites, empty, empty, roots, *np.zeros((3, len(roots))))
    # The fixes of a block on one site become one member.
    distinct = np.flatnonzero(np.r_[True, (site[1:] != site[:-1]) | (block[1:] != block[:-1])])
    block, site, bits = block[distinct], site[distinct], np.bitwise_or.reduceat(bits, distinct)
    first_root, x, y = np.cumsum(sizes) - sizes, sites.x.take(site), sites.y.take(site)

    chains = []
    area, extent, clearance = np.zeros(len(roots)), np.zeros(len(roots)), np.full(len(roots), np.inf)
    for outer, inward in zip(outer_members(block, sites.height[site], bits), (1, -1), strict=True):
        bit, member = unpack(outer)
        chain = bit * len(sizes) + block.take(member)  # a number for each root
        tight = tighten(chain, x.take(member), (inward * y).take(member))  # the upper chain upside down
        chain, member = chain.take(tight), member.take(tight)

        first = np.flatnonzero(np.r_[True, chain[1:] != chain[:-1]])
        root = first_root[chain[first] % len(sizes)] + chain[first] // len(sizes)
        start, length = np.zeros((2, len(roots)), dtype=np.intp)
        start[root], length[root] = first, np.diff(first, append=len(chain))
        chains.append(Chains(site.take(member).astype(np.int32), start, length))

        bulge, farthest, nearest = _measures(
            x.take(member), inward * y.take(member), roots[root] * [1, inward], first, length[root]
        )
        area[root] += bulge
        extent[root] = np.maximum(extent[root], farthest)
        clearance[root] = np.minimum(clearance[root], nearest)
    return Hulls(sites, chains[0], chains[1], roots, area, extent, clearance)


def _measures(
    x: Floats, y: Floats, roots: Points, first: Integers, length: Integers
) -> tuple[Floats, Floats, Floats]:
    """For lower chains laid end to end: the area up to each one's chord, and its extent and clearance."""
    dx, dy, last = np.diff(x, append=0), np.diff(y, append=0), first + length - 1
    dx[last] = 1  # no edge leads from a chain's last vertex

    # Triangles from the first vertex, not the root, so that equal hulls get exactly equal areas.
    fan = (x - np.repeat(x[first], length)) * dy - (y - np.repeat(y[first], length)) * dx
    x, y = x - np.repeat(roots[:, 0], length), y - np.repeat(roots[:, 1], length)
    distance = (x * dy - y * dx) / np.sqrt(dx * dx + dy * dy)
    fan[last], distance[last] = 0, np.inf
    return (
        np.add.reduceat(fan, first) / 2,
        np.maximum.reduceat(x * x + y * y, first),
        np.minimum.reduceat(distance, first),
    )


SMALLEST_SIDE = 0.001  # metres
CORNERS = np.array([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j]) / 2


def with_footprints(hulls: Hulls, which: Mask) -> Hulls:
    """Replace each of some flat hulls by the hull of a small square around each of its fixes.

    The side of a square is the distance between close positions. Where coordinates were rounded, that
    is the step of the rounding, and the square is the area that the position stands for.
    """
    flat = np.flatnonzero(which)
    if not len(flat):
        return hulls
    pieces = [flat[rows] for rows in chunks(len(flat), 16 * BLOCK_ROOTS)]
    needed = np.zeros(len(hulls.sites), dtype=bool)
    for piece in pieces:
        needed[_vertices(hulls, piece)[1]] = True

    # The corners of the squares become sites too, so all sites are numbered anew.
    old = hulls.sites.keys
    corners = old[needed, None] + CORNERS * max(coordinate_precision(hulls.sites.xy), SMALLEST_SIDE)
    new, renumbered = np.unique(np.concatenate([old, corners.ravel()]), return_inverse=True)
    sites = Sites(new.real.copy(), new.imag.copy())
    corner_sites = np.zeros((len(old), 4), dtype=np.intp)
    corner_sites[needed] = renumbered[len(old) :].reshape(-1, 4)

    def footprints(piece: Integers) -> Hulls:
        hull, vertex = _vertices(hulls, piece)
        block, bit = np.divmod(np.repeat(hull, 4), BLOCK_ROOTS)
        site = corner_sites[vertex].ravel()
        order = np.argsort(block * len(sites) + site)
        sizes = np.bincount(np.arange(len(piece)) // BLOCK_ROOTS)
        bits = np.uint64(1) << bit[order].astype(np.uint64)
        return wrap(sites, hulls.roots[piece], sizes, block[order], site[order], bits)

    lower, upper = (
        replace(chains, vertices=renumbered.astype(np.int32)[chains.vertices])
        for chains in (hulls.lower, hulls.upper)
    )
    order = np.arange(len(hulls))
    order[flat] = len(hulls) + np.arange(len(flat))
    kept = replace(hulls, sites=sites, lower=lower, upper=upper)
    return Hulls.joined([kept, *in_parallel(footprints, pieces)], order)


def _vertices(hulls: Hulls, which: Integers) -> Integers:
    """The pairs (position in `which`, site) of some hulls' vertices."""
    pairs = [
        [
            np.repeat(np.arange(len(which)), chains.length[which]),
            chains.vertices[runs(chains.start[which], chains.length[which])],
        ]
        for chains in (hulls.lower, hulls.upper)
    ]
    return np.concatenate(pairs, axis=1)
