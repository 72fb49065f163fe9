"""Local convex hulls in bulk, for LoCoH and the published LCH.

limits                     refuses settings that cannot be computed
neighbours -> chains       each root's neighbours, and the outline around them
building -> shapes         runs those in pieces on threads, and gives `Hulls`
footprints                 gives an area to hulls that have none
cover, union, painting     from `Hulls` to values at points, polygons and grids

A *root* is the point whose neighbours, its *members*, make a hull. A *site* is a distinct position. A
*block* is up to 64 nearby roots, so that one 64-bit word says which of them have a fix as a member.
"""
