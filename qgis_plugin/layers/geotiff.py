"""A raster as a GeoTIFF, through the GDAL that QGIS ships."""

from pathlib import Path

from osgeo import gdal

from levelset_geo.study.rasters import DetailedRaster

OPTIONS = ["COMPRESS=DEFLATE", "ZLEVEL=1", "TILED=YES"]


def write_geotiff(raster: DetailedRaster, path: Path) -> None:
    """GDAL raises or returns an error code, as other plugins have set it. Both become an OSError."""
    rows, columns = raster.grid.shape
    dataset = band = None
    try:
        dataset = gdal.GetDriverByName("GTiff").Create(str(path), columns, rows, 1, gdal.GDT_Float32, OPTIONS)
        _check(dataset is None)
        dataset.SetGeoTransform(raster.geotransform)
        dataset.SetProjection(raster.coarse.wkt or "")
        dataset.SetMetadata(raster.coarse.tags)
        band = dataset.GetRasterBand(1)
        band.SetDescription(raster.coarse.tags["kind"])
        band.SetUnitType(raster.coarse.tags["units"])
        for row, values in raster.strips():
            _check(band.WriteRaster(0, row, columns, len(values), values.tobytes()))
            _check(band.FlushCache())
        _check(dataset.FlushCache())
    except RuntimeError as error:
        raise OSError(str(error)) from error
    finally:
        band = dataset = None  # closes the file, so that it can be moved or removed


def _check(failed: object) -> None:
    if failed:
        raise OSError(gdal.GetLastErrorMsg())
