"""All that the QGIS plugin takes from the library. None of it needs pyproj, GeoPandas or rasterio."""

# ruff: noqa: F401

from .core.arrays import Geometries, Integers, Mask, Points
from .core.tracks.residency import DOUBTFUL
from .core.work import advance, checkpoint, chunks, stage, working
from .datasets import example
from .errors import Cancelled, InputError, LevelsetError, Named, Note, OutputError, message_text
from .io.csv_text import escape_formula, write_csv
from .io.ownership import require_our_rasters
from .io.reading.animal_table import read_animals
from .io.reading.columns.coordinate_systems import METRES
from .io.reading.exclusions import read_exclusions, write_exclusions
from .io.reading.files import read_tracking
from .io.reading.phases import read_phases
from .io.reading.questions import Answer, Question
from .io.reading.screening import Tracking, screen_table
from .io.settings_file import (
    SAVED_OPTIONS,
    SECTIONS,
    SETTINGS_FILE,
    Unsaved,
    merge_settings,
    read_settings,
    settings_text,
)
from .io.staging import require_free, staged_file, staging
from .methods import DEFAULT_METHOD, IN_SPACE, METHODS, SUPPORT, Method, method_for
from .options import (
    CELL_SIZE,
    CLEANING,
    DEFAULT_LEVELS,
    EXAMPLE,
    LIKE,
    OUTPUT_CRS,
    READING,
    THICKNESS,
    Option,
)
from .output import qml, styles
from .output.backdrop import Backdrop, coasts, places_of
from .output.digest import digest
from .output.export import drawing_order, export_rasters, isopleth_layer, off_grid_percents, surface_layer
from .output.framing import far_sites, main_pieces
from .output.labels import area_text, estimator_titles, format_short, outline_text, short_name
from .output.theme import animal_colours, period_colours
from .study.analyses import ANALYSES, Analysis, asked_for, notes_on
from .study.analyses.habitat import ClassPolygons, ClassRaster
from .study.analyses.movements import phase_rows
from .study.analyses.overlap import shared_polygons
from .study.analyses.selection.covariates import Covariate, band_names, inside_polygons
from .study.analyses.selection.covariates import Features as VectorFeatures
from .study.analyses.selection.suitability import suitability
from .study.analyses.selection.used_available import used_available
from .study.fixes import POINT_Z, Fixes
from .study.geo.crs import Crs
from .study.geo.reprojection import repaired
from .study.geo.support import reproject_near_fixes, require_one_side_of_shore
from .study.grouping.periods import KINDS as PERIODS
from .study.grouping.periods import natural_order
from .study.grouping.phases import KINDS as PHASE_KINDS
from .study.grouping.phases import Listed, phases_of
from .study.headings import without_dbase_types
from .study.population import population_of
from .study.ranges import Range, Study
from .study.rasters.common_grid import CommonGrid
from .study.rasters.geotiff import off_grid_notes, raster_names
from .study.run import run_study
from .study.screening import review
from .study.screening.account import Account, Reason
from .study.screening.exclusions import Exclusion, excluded_fixes, exclusions_of, rows_of_exclusions
from .study.screening.suspect_fixes import Finding, findings
from .study.settings import HEIGHTS, OWN_Z, STUDY, SURFACES, Settings
from .study.units import AreaUnit
from .study.updates import after_capture, changes, known_fixes
