"""A table gives the same fixes however it was saved, and a broken file gives a clear error."""

import gzip
import io
import re
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_helpers import notes, read, used

from levelset_geo import Cancelled, InputError
from levelset_geo.core.work import working
from levelset_geo.io.reading import sources
from levelset_geo.io.reading.formats import delimited
from levelset_geo.io.reading.frames import read_files

HEADER = "animal,time,lon,lat\n"
ROWS = "021,2021-03-14 06:00:00,-11.5,46.25\nÅsa,2021-03-14 07:30:00,-11.75,46.5\n"
CLEAN = HEADER + ROWS
FIXES = [("021", "2021-03-14T06:00:00", -11.5, 46.25), ("Åsa", "2021-03-14T07:30:00", -11.75, 46.5)]
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1.5" lon="2.5">
<name>trap</name></wpt><trk><name>x</name><trkseg><trkpt lat="46.25" lon="-11.5">
<time>2021-03-14T06:00:00Z</time></trkpt></trkseg></trk></gpx>"""


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(" ", "T").replace(",", "   "),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows text": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "typographic minus": CLEAN.replace("-11", "\u221211"),
    "gzip": gzip.compress(CLEAN.encode()),
    "preamble": 'sep=,\nThe "best study\nSite,Lat,Lon\nCamp,1.5,2.5\n\n' + CLEAN,
    "comments": "# lon, lat in degrees\n" + HEADER + ROWS.replace("\n", "\n# checked\n"),
    "units": HEADER + ",yyyy-mm-dd,[°],[°]\n---,---,---,---\n" + ROWS,
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "total": CLEAN + "Total,,-23.25,88.75\n",
    "header twice": HEADER + ROWS.replace("\n", "\n" + HEADER, 1),
    "trailing separators": HEADER + ROWS.replace("\n", ",\n"),
    "R's row names": '"animal","time","lon","lat"\n"1",' + ROWS.replace("\n", '\n"2",', 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_fixes_in_every_form(tmp_path, form):
    tracking = read(tmp_path, FORMS[form])
    assert used(tracking) == FIXES
    assert tracking.account.read == 2
    assert not notes(tracking)


@settings(max_examples=60)
@given(
    preamble=st.lists(st.text(st.characters(min_codepoint=32, max_codepoint=0x24F), max_size=30), max_size=6),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r", "\r\n"]),
    order=st.permutations(range(4)),
    case=st.sampled_from([str.upper, str.title, " {} ".format, '"{}"'.format]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_the_header_is_found_below_any_preamble(
    tmp_path_factory, preamble, separator, end, order, case, encoding
):
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    lines = [separator.join(row[place] for place in order) for row in [list(map(case, header)), *rows]]
    content = end.join([*preamble, *lines, ""]).encode(encoding)
    assert used(read(tmp_path_factory.getbasetemp(), content)) == FIXES


@settings(max_examples=150)
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 40), st.binary(max_size=8) | st.text(',;"\n\r-.e#', max_size=8)
)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(tmp_path_factory, at, cut, junk):
    raw = CLEAN.encode()
    content = raw[:at] + (junk.encode() if isinstance(junk, str) else junk) + raw[at + cut :]
    try:
        tracking = read(tmp_path_factory.getbasetemp(), content)
    except InputError as error:
        assert str(error).startswith("fixes.csv: ")
    else:
        assert tracking.account.read == len(tracking.fixes) == len(tracking.table)


def test_a_workbook_with_fixes_on_a_later_sheet(tmp_path):
    fixes = [["My study"], [], ["animal", "Date", "Time", "lon", "lat"]]
    fixes += [["021", date(2021, 3, 14), time(6), -11.5, 46.25]]
    fixes += [["Åsa", datetime(2021, 3, 14), 7.5 / 24, -11.75, 46.5]]
    traps = [["trap", "lon", "lat"], ["A", 1.5, 2.5]]
    tracking = read(tmp_path, workbook(About=[["Notes"]], Traps=traps, Data=fixes), "study.xlsx")
    assert used(tracking) == FIXES
    assert "[Traps]" in notes(tracking)
    assert used(read_files(tmp_path / "study.xlsx", sheet="traps")) == [("study", None, 1.5, 2.5)]


def test_sheets_without_ids_are_animals(tmp_path):
    rows = [["lon", "lat"], [1.5, 2.5]]
    assert read(tmp_path, workbook(F1=rows, M2=rows), "a.xlsx").account.used_by_animal == {"F1": 1, "M2": 1}


def test_gpx_gives_its_track_or_else_its_waypoints(tmp_path):
    assert used(read(tmp_path, GPX, "gull.gpx")) == [("gull", "2021-03-14T06:00:00", -11.5, 46.25)]
    assert used(read(tmp_path, re.sub("(?s)<trk>.*</trk>", "", GPX), "gull.gpx")) == [
        ("gull", None, 2.5, 1.5)
    ]


def test_overlapping_downloads_in_a_folder_are_merged(tmp_path):
    (tmp_path / "first.csv").write_bytes((HEADER + ROWS.splitlines()[0]).encode())
    (tmp_path / "second.zip").write_bytes(zipped(**{"in/a.CSV": CLEAN, "__MACOSX/in/._a.CSV": b"\0\5"}))
    (tmp_path / "readme.txt").write_text("Collars of 2021")
    tracking = read_files(tmp_path)
    assert used(tracking) == FIXES
    assert tracking.account.left_out == {"repeat": 1}
    assert "'readme.txt'" in notes(tracking)


def test_a_file_without_ids_is_one_animal_named_after_it(tmp_path):
    assert used(read(tmp_path, gzip.compress(b"lon,lat\n1.5,2.5\n"), "F.07.csv.gz"))[0][0] == "F.07"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", bytes(range(256)) * 20, "not a text file"),
        ("a.csv", CLEAN[:-15], "cut short"),
        ("a.csv", CLEAN + '"021,2021', "cut short"),
        ("a.csv", 'lon,lat,note\n1.5,2.5,"5 in\n1.6,2.5,x\n1.7,2.5,"7 in\n', "row 1 is not closed"),
        ("a.csv", "a,b\n1,2\n", "x= .* y="),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("a.zip", zipped(**{"a.csv": CLEAN})[:-30], "cut short"),
        ("a.zip", zipped(**{"photo.jpg": "x"}), "no file of fixes"),
        ("a.xlsx", workbook()[:-200], "cut short"),
        ("a.xlsx", zipped(**{"xl/workbook.xml": "<"}), "damaged"),
        ("a.gpx", GPX[:-20], "cut short"),
        ("a.gpx", GPX.replace("<gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx'), "DOCTYPE"),
        ("a.gpkg", b"SQLite format 3\0" + bytes(100), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
@pytest.mark.filterwarnings("ignore:GPKG")
def test_broken_files_are_refused_by_name(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, content, name)
    assert name in str(caught.value)


def test_oversized_files_are_refused(tmp_path, monkeypatch):
    zeros = b"0" * 70_000_000
    for name, content in (("a.zip", zipped(**{"a.csv": zeros})), ("a.gz", gzip.compress(zeros, 6))):
        with pytest.raises(InputError, match="200 times"):
            read(tmp_path, content, name)
    monkeypatch.setattr(delimited, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="limits are"):
        read(tmp_path, CLEAN)
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path, CLEAN)


def test_rows_with_extra_or_unreadable_cells_are_pointed_out(tmp_path):
    tracking = read(tmp_path, CLEAN + "021,2021-03-15,-11.5,46.25,x\n021,2021-03-16,near 11,46\n")
    assert "more cells than the header" in notes(tracking)
    assert "'near 11', in data row 4" in notes(tracking)
    assert tracking.account.left_out == {"no position": 1}


def test_reading_can_be_cancelled(tmp_path):
    def cancel(share):
        if share > 0:
            raise Cancelled

    with pytest.raises(Cancelled), working(cancel):
        read(tmp_path, CLEAN)


def test_a_cell_of_two_lines(tmp_path):
    tracking = read(tmp_path, HEADER.replace("\n", ",note\n") + ROWS.replace("\n", ',"seen\nthere"\n'))
    assert (used(tracking), tracking.account.read) == (FIXES, 2)


def test_windows_text_whose_first_accent_comes_late(tmp_path):
    first, last = ROWS.splitlines(keepends=True)
    assert used(read(tmp_path, (HEADER + first * 300_000 + last).encode("cp1252"))) == FIXES


def test_a_text_file_that_excel_kept_in_one_column(tmp_path):
    assert used(read(tmp_path, workbook(a=[[line] for line in CLEAN.splitlines()]), "a.xlsx")) == FIXES


def test_aligned_columns_whose_cells_have_spaces(tmp_path):
    assert (
        used(
            read(
                tmp_path,
                CLEAN.replace(",", "   ").replace("animal", "Animal ID").replace("time", "Date & Time"),
            )
        )
        == FIXES
    )
    with pytest.raises(InputError, match="do not match the header"):
        read(tmp_path, CLEAN.replace(",", " "))


def test_two_tables_in_one_file_are_never_mixed_up_or_lost(tmp_path):
    with pytest.raises(InputError, match="second header"):
        read(tmp_path, HEADER + ROWS * 2 + "animal,time,lat,lon\n" + ROWS)
    assert "4 rows under an earlier header" in notes(
        read(tmp_path, "animal,time,lat,lon\n" + ROWS * 2 + HEADER + ROWS * 3)
    )


def test_rows_without_a_fix_may_be_short_where_spaces_part_the_columns(tmp_path):
    content = "Index Status Latitude Longitude\n1 NotEnoughSats\n2 NotEnoughSats\n3 Valid 46.2 11.5\n"
    assert read(tmp_path, content).account.left_out == {"no position": 2}
