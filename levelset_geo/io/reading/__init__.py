"""Reading tracking files. What a file plainly states stands, and a real doubt becomes a `Question`.

The data flow down this list.

sources     paths to local files: folders, archives and limits
formats/    a file's bytes to tables: text, workbooks, GPX, KML, NMEA and GIS layers
layouts     the columns, flags and sensors of each maker's export, as data
columns/    a table's position, time, animal and flags, by its layout or else by general rules
checks/     pooled animals, copies, poorer sensors and doubtful clocks
screening   joins the tables and gives every row its reason; a frame or a QGIS layer enters here
files       runs all of that for paths
frames      the result as a GeoDataFrame

Only `frames` and `formats.gis` need GeoPandas, so QGIS can use the rest.
"""
