"""Which columns of a table hold the position, the time, the animal and the quality of each fix.

The user's options come first, then the maker's layout, and then the general rules of each module here.
"""
