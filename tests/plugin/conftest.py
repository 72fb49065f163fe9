collect_ignore = ["in_qgis"]  # run by tools/test_plugin.py, in QGIS's own Python
