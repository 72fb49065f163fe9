"""Columns are chosen by general rules. The rows are invented, in the forms that makers and people use."""

import numpy as np
import pyproj
import pytest
from reading_helpers import notes, read, used

from levelset_geo import InputError
from levelset_geo.study.geo.crs import utm_to_degrees

# Each gives animal A7 at 11.5 W, 46.25 S on 14 March 2021 at 06:05 UTC, unless it has no id.
EXPORTS = {
    "Movebank through R": "event.id,timestamp,location.long,location.lat,argos.lon1,argos.lat1,"
    "tag.local.identifier,individual.local.identifier,study.local.timestamp\n"
    "1,2021-03-14 06:05:00.000,-11.5,-46.25,3,4,9,A7,2021-03-14 08:05:00.000",
    "Movebank API": "individual_id,tag_id,eobs_start_timestamp,timestamp,location_lat,location_long,"
    "individual_local_identifier\n5,6,2021-03-14 06:04:00,2021-03-14 06:05:00,-46.25,-11.5,A7",
    "move": "time,coords.x1,coords.x2,location_long,location_lat,trackId\n"
    "2021-03-14 06:05:00,1,2,-11.5,-46.25,A7",
    "Vectronic": "No,CollarID,UTC_Date,UTC_Time,LMT_Date,LMT_Time,Origin,SCTS_Date,SCTS_Time,ECEF_X [m],"
    "ECEF_Y [m],Latitude [°],Longitude [°],FixType,AnimalID,Easting,Northing\n1,9,3/14/2021,6:05:00 AM,"
    "3/14/2021,8:05:00 AM,Collar,3/19/2021,1:00:00 PM,5,6,-46.25,-11.5,val. GPS-3D,A7,500000,5000000",
    "Vectronic without animals": "CollarID;Acq. Time [UTC];SCTS [UTC];Acq. Time [LMT];Latitude[deg];"
    "Longitude[deg];AnimalID\n"
    "A7;14.03.2021 06:05:00;19.03.2021 01:00:00;14.03.2021 07:05:00;-46,25;-11,5;N/A",
    "Lotek": "Device Name, Device ID, Date & Time [Local], Date & Time [GMT], Latitude, Longitude\n"
    " , A7, 3/13/2021 11:05:00 PM, 3/14/2021 6:05:00 AM, -46.25, -11.5",
    "Telonics": "Acquisition Start Time,Acquisition Time,Argos Location Class,Argos Latitude,Argos Longitude,"
    "GPS Latitude,GPS Longitude,Receive Time\n"
    "2021.03.14 06:00:00,2021.03.14 06:05:00,Z,3,4,-46.25,-11.5,2021.03.19 01:00:00",
    "ATS": "CollarSerialNumber,Year,Julianday,Hour,Minute,Activity,Latitude,Longitude,HDOP,FixTime,2D/3D\n"
    "A7,21,73,6,5,0,-46.25,-11.5,1.2,45,3",
    "ATS with dates": "CollarSerialNumber,Date,Hour,Minute,Latitude,Longitude,FixTime\n"
    "A7,03/14/2021,6,5,-46.25,-11.5,12",
    "ATS store-on-board": "Yr,Day,Hr,Mn,Lat,Long,FixTime\n21,073,06,05,-46.25,-11.5,12",
    "Followit": "Date\tTime\tTTF\tLat\tLong\tSATs\t2D/3D\tH-DOP\tX\tY\n"
    "2021 03 14\t06:05:00\t45\t-46.25\t-11.5\t6\t3D\t1.2\t3\t9",
    "Argos": "Platform ID No.;Prg No.;Latitude;Longitude;Loc. quality;Msg Date;Loc. date;Lat. sol. 1;"
    "Long. 1;Lat. sol. 2;Long. 2\nA7;4;-46.25;348.5;B;2021/03/14 07:00:00;2021/03/14 06:05:00;1;2;3;4",
    "Wildlife Computers": "DeployID,Ptt,Instr,Date,Type,Quality,Latitude,Longitude,Error radius\n"
    "A7,1234,Mk10,06:05:00 14-Mar-2021,Argos,1,-46.25,-11.5,500",
    "Sirtrack": "Tag_ID,UTC_Date,UTC_Time,Latitude,Longitude,Time On\nA7,14-Mar-21,06:05:00,-46.25,-11.5,12",
    "Microwave": "Date/Time\tLatitude(N)\tLongitude(E)\n2021-03-14 06:05\t-46.25\t-11.5",
    "Ecotone": "Logger ID;Year;Month;Day;Hour;Minute;Second;Latitude;Longitude;Raw latitude;Raw Longitude\n"
    "A7;2021;3;14;6;5;0;-46,25;-11,5;4615.0S;01130.0W",
    "hemisphere columns": "INDEX,UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,LATITUDE,N/S,LONGITUDE,E/W\n"
    "1,2021/03/14,06:05:00,2021/03/14,09:05:00,46.25,S,11.5,W",
    "ddmm.mm": "DATE,TIME,LATITUDE N/S,LONGITUDE E/W\n20210314,060500,4615.0001S,01130.0001W",
    "degrees and minutes": 'Bear,When,Lat,Long\nA7,"March 14, 2021 6:05 am",46°15\'0"S,W 11 30.0',
    "a column for each part of an angle": "When,LatD,LatM,LatS,LonD,LonM,LonS\n"
    "2021-03-14 06:05,-46,14,60,-11,30,0",
    "accelerometer": "TagID,Timestamp,X,Y,Z,location-lat,location-lon\n"
    "A7,14/03/2021 06:04:59.960,0.1,-0.2,0.9,,\nA7,14/03/2021 06:05:00.000,0.1,-0.3,0.9,-46.25,-11.5",
    "seconds since 1970": "node,datetime,lat,lon\nA7,1615701900,-46.25,-11.5",
    "German": "Tier-ID;Datum;Uhrzeit;Breitengrad;Längengrad\nA7;14. März 2021;6:05;-46,25;-11,5",
    "French": "Individu;Date;Heure;Latitude;Longitude\nA7;14/03/2021;6h05;-46,25;-11,5",
    "Spanish": "Individuo;Fecha;Hora;Latitud;Longitud\nA7;14-mar-21;06:05;-46,25;-11,5",
    "Portuguese": "Animal;Data;Hora;Latitude;Longitude\nA7;14/03/2021;06:05;-46,25;-11,5",
    "Russian": "Особь;Дата;Время;Широта;Долгота\nA7;14.03.2021;06:05;-46,25;-11,5",
    "capture site": "WolfID,Collar,CaptureDate,CaptureLat,CaptureLong,FixDate,FixTime,Lat_DD,Long_DD\n"
    "A7,9,2020-01-01,1,2,2021-03-14,605,-46.25,-11.5",
    "PostGIS": "animal,Quando,geom\nA7,2021-03-14 06:05,SRID=4326;POINT Z (-11.5 -46.25 3)",
    "amt": "x_,y_,t_,id\n-11.5,-46.25,2021-03-14T06:05:00Z,A7",
    "Darwin Core": "organismID,eventDate,decimalLatitude,decimalLongitude\n"
    "A7,2021-03-14T08:05+02:00,-46.25,-11.5",
    "zone in the name": "OtterID,Date,Time (GMT-5),lat,lng\nA7,2021-03-14,01:05,-46.25,-11.5",
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports(tmp_path, export):
    assert used(read(tmp_path, EXPORTS[export] + "\n", "A7.csv")) == [
        ("A7", "2021-03-14T06:05:00", -11.5, -46.25)
    ]


def rows(header, line, count=8):
    return header + "\n" + "".join(line.format(n=n, half=n % 2, third=n % 3) + "\n" for n in range(count))


@pytest.mark.parametrize(
    ("header", "line", "animals"),
    [
        ("tag,animal", "t{third},a{half}", {"a0", "a1"}),
        ("ID,collar", "{n},c{half}", {"c0", "c1"}),  # ID numbers the rows
        ("Name,Tag ID", "point {n},c{half}", {"c0", "c1"}),
        ("ID,collar", "a{half},c{third}", {"a0", "a1"}),
        ("OBJECTID,HabitatID", "{n},{half}", {"fixes"}),
    ],
)
def test_the_animal_wins_over_the_tag_and_row_numbers_are_neither(tmp_path, header, line, animals):
    assert set(read(tmp_path, rows(f"{header},lon,lat", f"{line},1.5,2.5")).fixes.ids) == animals


@pytest.mark.parametrize(
    ("header", "line", "choice"),
    [
        ("collar_id,tag_id,lon,lat", "{half},{third},1.5,2.5", {"id": "TAG ID"}),
        ("lon_old,lat_old,lon_new,lat_new", "1.5,2.5,3.5,4.5", {"x": "lon_new", "y": "lat_new"}),
        ("time_a,time_b,lon,lat", "2021-03-14 0{n}:00,2021-03-15 0{n}:00,1.5,2.5", {"time": "time_b"}),
    ],
)
def test_a_real_tie_lists_the_candidates_and_can_be_settled(tmp_path, header, line, choice):
    with pytest.raises(InputError, match="Several") as caught:
        read(tmp_path, rows(header, line))
    assert all(repr(name) in str(caught.value) for name in header.split(",")[:2])
    assert read(tmp_path, rows(header, line), **choice).account.used == 8


def test_any_columns_can_be_named(tmp_path):
    tracking = read(
        tmp_path, "Title\nq,r,s,d,c\n007,1.5,2.5,2021-03-14,06:05\n", id="q", x="r", y="s", time="d,c"
    )
    assert used(tracking) == [("007", "2021-03-14T06:05:00", 1.5, 2.5)]
    with pytest.raises(InputError, match=r"no column 'who'.*'q', 'r'"):
        read(tmp_path, "q,r,s\n1,1.5,2.5\n", id="who", x="r", y="s")


def test_rows_without_a_fix_are_counted(tmp_path):
    lines = ["1.5,2.5,3D,1,", ",,,,", "NA,NA,,1,", "0,0,,,", "200,200,,,", "1.5,2.5,Failed,,", "1.5,2.5,,Z,"]
    lines += ["1.5,2.5,,,TRUE"]
    content = "id,lon,lat,Fix Status,lc,manually-marked-outlier\n" + "".join(f"a,{line}\n" for line in lines)
    account = read(tmp_path, content + ",1.5,2.5,,,\n").account
    assert account.left_out == {"no position": 4, "failed fix": 2, "flagged": 1, "no id": 1}
    assert account.used == 1


def test_an_outlier_stays_only_if_it_was_marked_valid(tmp_path):
    content = "location-long,location-lat,visible,algorithm-marked-outlier,manually-marked-valid\n"
    content += "1.5,1,true,true,true\n2.5,1,false,,\n3.5,1,true,true,\n"
    assert used(read(tmp_path, content)) == [("fixes", None, 1.5, 1)]


def test_a_failed_nest_is_not_a_failed_fix(tmp_path):
    assert read(tmp_path, "lon,lat,status\n1.5,1,failed\n2.5,1,fledged\n").account.used == 2


@pytest.mark.parametrize(("zone", "south"), [(1, False), (33, False), (36, True), (60, True)])
def test_utm_agrees_with_proj(zone, south):
    xy = np.random.default_rng(0).uniform((2e5, 1.2e6), (8e5, 8.8e6), (200, 2))
    known = pyproj.Transformer.from_crs(32600 + 100 * south + zone, 4326, always_xy=True).transform(*xy.T)
    np.testing.assert_allclose(utm_to_degrees(xy, zone=zone, south=south), np.transpose(known), atol=1e-7)


@pytest.mark.parametrize(
    ("zones", "crs"), [(("35J", "36J"), None), (("35S", "36S"), None), ((35, 36), 32735)]
)
def test_eastings_in_varying_zones(tmp_path, zones, crs):
    content = f"Easting,Northing,Zone\n500000,7300000,{zones[0]}\n500000,7300000,{zones[1]}\n"
    known = [
        pyproj.Transformer.from_crs(z, 4326, always_xy=True).transform(5e5, 73e5) for z in (32735, 32736)
    ]
    np.testing.assert_allclose(read(tmp_path, content, crs=crs).fixes.xy, known, atol=1e-7)


def test_one_zone_keeps_its_metres_and_thousands_marks_are_understood(tmp_path):
    tracking = read(tmp_path, 'UTM_E,UTM_N,UTM zone\n"494,155","2,904,240",17R\n')
    assert (tracking.crs.definition, used(tracking)[0][2:]) == ("EPSG:32617", (494155, 2904240))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n494155.5,2904240\n", "not degrees.*crs="),
        ("x,y\n12,40\n13,44\n", "not degrees.*crs="),
        ("x,y,zone\n494155,2904240,17\n", "hemisphere"),
        ("x,y,zone\n494155,4000000,12S\n", "hemisphere"),  # Utah's band, or Patagonia's hemisphere
        ("X,Y,Z\n0.1,-0.2,0.9\n", "accelerations"),
        ("lon,lat\n48.5,-114.5\n48.6,-114.6\n", "swapped"),
    ],
)
def test_unclear_coordinates_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_band_in_its_own_column_and_stand_ins_on_a_grid(tmp_path):
    tracking = read(tmp_path, "X,Y,Zone,Band\n500000,5000000,32,T\n-9999,-9999,,\n0,0,,\n")
    assert (tracking.crs.definition, tracking.account.left_out) == ("EPSG:32632", {"no position": 2})


def test_local_metres_keep_their_origin_and_degrees_ignore_a_grid_crs(tmp_path):
    assert read(tmp_path, "x,y\n0,0\n12,40\n", crs="local").account.used == 2
    tracking = read(tmp_path, "x,y,lon,lat\n494155,2904240,1.5,2.5\n", crs=32617)
    assert (tracking.crs.definition, used(tracking)[0][2:]) == ("EPSG:4326", (1.5, 2.5))
    assert "not used" in notes(tracking)


@pytest.mark.parametrize("name", ["Platform ID No.", "device_info_serial"])
def test_tags_as_argos_and_uva_bits_name_them(tmp_path, name):
    assert list(read(tmp_path, f"{name},lon,lat\n7,11.5,46.2\n9,11.6,46.3\n").fixes.ids) == ["7", "9"]


@pytest.mark.parametrize("names", ["X (lon),Y (lat)", "Long_X,Lat_Y", "coords.x1,coords.x2"])
def test_coordinates_named_for_their_axes(tmp_path, names):
    assert read(tmp_path, f"{names}\n11.5,46.2\n").fixes.xy.tolist() == [[11.5, 46.2]]


def test_degrees_under_easting_are_not_taken_for_metres(tmp_path):
    rows = "".join(f"-81.7{n},33.1{n}\n" for n in range(9))
    tracking = read(tmp_path, "Easting,Northing\n" + rows, crs=32617)
    assert tracking.crs.is_geographic
    assert "not used" in " ".join(tracking.account.notes)


def test_an_argos_class_does_not_judge_movebanks_gps_rows(tmp_path):
    rows = "location-long,location-lat,argos:lc,sensor-type\n1.5,2.5,Z,gps\n1.5,2.6,Z,argos-doppler-shift\n"
    assert read(tmp_path, rows).reasons.tolist() == [0, 2]


@pytest.mark.parametrize(
    "content", ["lat_s,lon_s\n46.5,11.25\n", "w_lat,w_lon\n46.5,11.25\n", "Lat,Min,Long,Min\n46,30,11,15\n"]
)
def test_a_letter_that_both_headings_have_is_no_side_and_minutes_may_follow_degrees(tmp_path, content):
    assert read(tmp_path, content).fixes.xy.tolist() == [[11.25, 46.5]]


def test_minutes_after_the_point_are_not_taken_for_decimals(tmp_path):
    with pytest.raises(InputError, match="minutes after the point"):
        read(tmp_path, "Lat (dd.mmss),Long (dd.mmss)\n46.3015,11.3020\n")


def test_clock_times_under_time_of_day_are_not_lost(tmp_path):
    with pytest.raises(InputError, match="time='Date,Time of day'"):
        read(tmp_path, rows("Date,Time of day,lon,lat", "2021-03-14,0{n}:30,1.5,2.5"))
