"""The default form of `lch`, which chooses its neighbourhoods from the data.

fixes -> cells -> a fit in windows of every size -> their blend -> cut to the outline -> a surface
"""
