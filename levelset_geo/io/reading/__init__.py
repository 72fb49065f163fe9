"""Reading tracking files. Data flows down this list.

tables/      paths to tables: folders and archives, text, workbooks, GPX and GIS layers
columns/     which columns hold the position, the animal and the source's own flags
times/       which columns hold the time, and their instants in UTC
parts.py     one table's fixes, from those two
joining.py   the parts of several files as one
tracking.py  runs all that, then screens, cleans and counts the rows
frames.py    the result as a GeoDataFrame

Only frames.py and tables/layers.py need GeoPandas, so QGIS can use the rest.
"""
