"""Local convex hulls in bulk, for LoCoH and the published LCH.

limits                     refuses settings that cannot be computed
neighbours -> chains       each root's neighbours, and the outline around them
building -> shapes         runs those in pieces on threads, and gives `Hulls`
footprints                 gives an area to hulls that have none
cover, union, painting     from `Hulls` to values at points, polygons and grids
"""
