"""Local likelihood with hull edges: the form of `lch` that chooses its neighbourhoods from the data.

Fixes are counted in `cells`, and fitted in `windows` of all `bandwidths`, with and without `edges`.
`density` runs those steps, and `estimate` draws level sets from the `surface` that they give.
"""
