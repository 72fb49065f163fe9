"""From fixes and a rule for neighbours to hulls, in bounded pieces on threads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Points
from ..work import report, spread
from .chains import outer_members, tighten, unpack
from .neighbours import BLOCK_PAIRS, BLOCK_ROOTS, Block, Rule, Search
from .shapes import Chains, Hulls, Sites

TASK_ROOTS = 4096
BATCH_MEMBERS = 30_000


@dataclass(frozen=True)
class Neighbourhoods:
    """For each root, the hull of its neighbours, their number and the squared radius of their ball."""

    hulls: Hulls
    count: Integers
    reach: Floats


def local_hulls(fixes: Floats, roots: Floats, rule: Rule) -> Neighbourhoods:
    """Find each root's neighbours among fixes that are in order of x and y, and wrap them.

    A third column of `fixes` and `roots`, such as scaled time, counts in distances but not in hulls.
    """
    sites, site_of = Sites.of(fixes)
    search = Search(np.ascontiguousarray(fixes), np.ascontiguousarray(roots), rule)
    reach, count = np.zeros(len(roots)), np.zeros(len(roots), dtype=np.intp)

    def batches(task: Block) -> Iterator[list[tuple[Integers, Integers, Integers]]]:
        batch, size, done = [], 0, 0
        for block in search.divide(task, BLOCK_ROOTS, BLOCK_PAIRS):
            bits, reach[block.roots], count[block.roots] = search.members(block)
            used = np.flatnonzero(bits)
            batch.append((block.roots, block.fixes[used], bits[used]))
            size, done = size + len(used), done + len(block.roots)
            if size >= BATCH_MEMBERS or done == len(task.roots):
                report(done / len(task.roots))
                yield batch
                batch, size = [], 0

    def build(task: Block) -> list[tuple[Integers, Hulls]]:
        built = []
        for batch in batches(task):
            own, members, bits = zip(*batch, strict=True)
            block = np.repeat(np.arange(len(batch)), list(map(len, bits)))
            which, site = np.concatenate(own), site_of.take(np.concatenate(members))
            sizes = np.array(list(map(len, own)))
            built.append((which, wrap(sites, roots[which, :2], sizes, block, site, np.concatenate(bits))))
        return built

    tasks = list(search.divide(search.everything(), TASK_ROOTS))
    which, parts = zip(*(piece for pieces in spread(build, tasks) for piece in pieces), strict=True)
    order = np.empty(len(roots), dtype=np.intp)
    order[np.concatenate(which)] = np.arange(len(roots))
    return Neighbourhoods(Hulls.joined(parts, order), count, reach)


def wrap(
    sites: Sites, roots: Points, sizes: Integers, block: Integers, site: Integers, bits: Integers
) -> Hulls:
    """The hulls of roots that come in blocks of `sizes`, each at most 64.

    The members are listed in order of block and site, with a bit for each root that has them.
    """
    area, extent, clearance = np.zeros(len(roots)), np.zeros(len(roots)), np.full(len(roots), np.inf)
    if not len(site):
        empty = Chains(site.astype(np.int32), *np.zeros((2, len(roots)), dtype=np.intp))
        return Hulls(sites, empty, empty, roots, area, extent, area)
    distinct = np.flatnonzero(np.r_[True, (site[1:] != site[:-1]) | (block[1:] != block[:-1])])
    block, site, bits = block[distinct], site[distinct], np.bitwise_or.reduceat(bits, distinct)
    first_root, x_of, y_of = np.cumsum(sizes) - sizes, sites.x.take(site), sites.y.take(site)

    chains = []
    for outer, inward in zip(outer_members(block, sites.height[site], bits), (1, -1), strict=True):
        bit, member = unpack(outer)
        chain = bit * len(sizes) + block.take(member)
        tight = tighten(chain, x_of.take(member), (inward * y_of).take(member))
        chain, member = chain.take(tight), member.take(tight)

        first = np.flatnonzero(np.r_[True, chain[1:] != chain[:-1]])
        root = first_root[chain[first] % len(sizes)] + chain[first] // len(sizes)
        start, length = np.zeros((2, len(roots)), dtype=np.intp)
        start[root], length[root] = first, np.diff(first, append=len(chain))
        chains.append(Chains(site.take(member).astype(np.int32), start, length))

        # Measure the fan of triangles from each root to its edges.
        x = x_of.take(member) - np.repeat(roots[root, 0], length[root])
        y = y_of.take(member) - np.repeat(roots[root, 1], length[root])
        dx, dy = np.diff(x, append=0), np.diff(y, append=0)
        fan, last = inward * (x * dy - y * dx), first + length[root] - 1
        fan[last], dx[last] = 0, 1
        distance = fan / np.sqrt(dx * dx + dy * dy)
        distance[last] = np.inf
        area[root] += np.add.reduceat(fan, first) / 2
        extent[root] = np.maximum(extent[root], np.maximum.reduceat(x * x + y * y, first))
        clearance[root] = np.minimum(clearance[root], np.minimum.reduceat(distance, first))
    return Hulls(sites, chains[0], chains[1], roots, area, extent, clearance)
