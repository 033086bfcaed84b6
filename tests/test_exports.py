"""Exports as field workers have them are read rightly, or refused with a remedy that works."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pint
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import circdens as cd
from circdens.cli.arguments import parse_arguments
from circdens.cli.samples import read_samples

EXPORTS = Path(__file__).parent / "data" / "exports"


def samples(line):
    name, *flags = shlex.split(line)
    return read_samples(str(EXPORTS / name), parse_arguments(["fit", name, *flags]))


def mean(angles):
    axis, values = angles.axes[0], angles.values.reshape(len(angles.values), -1)[:, 0]
    moment = angles.counts @ np.exp(1j * axis.to_radians(values))
    return axis.wrap(axis.from_radians(np.angle(moment)))


@pytest.mark.parametrize(
    ("line", "size", "expected"),
    [
        ("aligned_blank.txt --column bearing --unit compass", 4, 102.5),
        ("ditto.csv --unit compass", 4, 25),
        ("hash_ids.csv --unit compass", 4, 26),
        ("footer.csv --unit compass", 4, 215),
        ("label_sd.csv --unit compass", 20, 85.2),
        ("months_as_dates.csv --cycle year --counts disease", 12640, 351.2),
        ("midnight.xlsx --cycle day", 3, 1),
        ("bare_midnight.csv --cycle day --column recording_date_time", 80, 22.94),
        ("mixed_offsets.csv --cycle day --tz Europe/Brussels", 80, 22.94),
        ("theta.csv --unit degrees --column θ --axial", 63, 87.9),
        ("buoy.txt.gz --column WDIR --missing 999 --unit compass", 108, 242.3),
        ("weather.epw --column 21 --missing 999 --unit compass", 108, 242.3),
        ("rama.xvg --column 1 --column 2 --unit degrees --origin -180", 100, -64.5),
        ("date_and_time.csv --column Date --column Time --cycle day", 80, 22.94),
        ("short_year.csv --cycle day", 80, 22.94),
        ("quadrants.csv --axial --unit compass", 60, 144.1),
        ("minutes_seconds.csv --unit compass", 60, 324.9),
    ],
)
def test_ordinary_exports(line, size, expected):
    (angles,) = samples(line).values()
    assert (angles.n, mean(angles)) == (size, pytest.approx(expected, abs=0.06))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tens_of_degrees.csv --unit compass --column 6", 242.3),
        ("undefined_360.csv --origin -180 --column phi --unit degrees", -64.5),
        ("fill_code.csv --unit compass", 20),
        ("epoch.txt --unit hours --column 1", 22.94),
        ("epoch.txt --cycle day --column 1", 22.94),
        ("hhmm.csv --column dep_time --unit hours", 22.94),
        ("components.csv --column u10 --column v10 --unit compass", 242.4),
        ("mixed_offsets.csv --cycle day", 22.94),
    ],
)
def test_the_first_remedy_gives_the_right_answer_and_all_are_accepted(command, line, expected):
    name, *flags = shlex.split(line)
    status, _, error = command("fit", EXPORTS / name, *flags)
    remedies = re.findall(r"--[a-z-]+(?: [\w-]+)?", error.replace("ZONE", "CET"))
    assert status == 2
    found = [samples(f"{line} {remedy}")[None] for remedy in remedies]
    assert mean(found[0]) == pytest.approx(expected, abs=0.06)


def test_a_files_date_order_is_decided_once():
    with pytest.raises(cd.InputError, match=r"line 4.*day first.*line 2.*month first"):
        samples("two_date_orders.csv --cycle year --by site")
    assert samples("one_date_order.csv --cycle year --by site")["B"].values.min() > 62


def test_a_bad_cell_is_quoted_as_the_file_has_it():
    with pytest.raises(cd.InputError, match=r"'290,1,N,0026,1' \(line 2\)"):
        samples("packed_field.csv --column WND --unit compass")


def test_none_is_a_label_and_blanks_are_not():
    groups = samples("label_none.csv --by treatment --unit compass")
    assert {label: angles.n for label, angles in groups.items()} == {"None": 2, "Magnet": 1}


def test_each_crossed_group_has_its_own_file(command):
    labels = ["GFP+", "GFP-", "лиса", "волк", "a/b", "a b"]
    Path("f.csv").write_text(
        "k,z,x\n" + "".join(f"{k},{z},9\n" for k in labels for z in "12"), "utf-8"
    )
    flags = "--column x --unit 360 --by k --by z --estimator kde --save o.npz --json".split()
    status, out, _ = command("fit", "f.csv", *flags)
    assert (status, len(json.loads(out)), len(list(Path().glob("o-*.npz")))) == (0, 12, 12)


def test_no_repeated_flag_is_dropped(command):
    assert "takes one value" in command("fit", "f.csv", "--blocks", "a", "--blocks", "b")[2]


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("folder/data.csv", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_files(pack):
    assert cd.read(io.BytesIO(pack(b"a,b\n1,2.5\n")))["b"].to_pylist() == [2.5]


def test_typed_columns_and_frames():
    chunk = pa.array(["N", None, None, "E", "W"]).dictionary_encode()
    assert cd.Angles(pa.chunked_array([chunk[:2], chunk[2:]]), "compass").n == 3
    frame = pl.DataFrame({"time": [dt.time(6, 30)], "bearing": [90]})
    assert cd.Angles(frame, ("hours", "compass")).values.tolist() == [[6.5, 90]]
    quantity = pint.Quantity(np.array([np.pi]), "radian")
    assert cd.Angles(quantity, "degrees").values.tolist() == pytest.approx([180])
    assert cd.Angles(pa.array([dt.timedelta(minutes=90)]), "hours").values.tolist() == [1.5]


def test_a_stray_cell_stops_only_its_own_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("far")):
        sheet["A1"], sheet["A2"] = "bearing", 10
    book["far"]["Z1048576"] = 1
    book.save(file)
    assert cd.read(io.BytesIO(file.getvalue()), sheet="Sheet")["bearing"].to_pylist() == [10]
    with pytest.raises(cd.InputError, match="Z1048576"):
        cd.read(io.BytesIO(file.getvalue()), sheet="far")


def test_a_small_file_of_too_many_rows_is_refused():
    table, file = pa.table({"x": np.zeros(10**6, np.int8)}), io.BytesIO()
    with pyarrow.parquet.ParquetWriter(file, table.schema) as writer:
        for _ in range(21):
            writer.write_table(table)
    with pytest.raises(cd.InputError, match="21,000,000 rows"):
        cd.read(io.BytesIO(file.getvalue()))


LABELS = st.sampled_from(["a", "b c", "#3", "SD", "é", '"', '"x,y"', "", "N", "7"])
ROWS = st.tuples(LABELS, st.integers(0, 3599).map(lambda tenths: tenths / 10))
NOISE = st.sampled_from(["", " ", "# checked", "site,bearing", "a", "a,1,2", "x,?", '"open,3'])


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["Survey of 2021", "# notes, more", ""]), max_size=2),
    st.lists(st.one_of(ROWS, ROWS, ROWS, NOISE), min_size=1, max_size=8),
    st.sampled_from(["\n", "\r\n"]),
)
@example([], [("a", 0.0), ("a", 0.0), ("N", 2.0), ("N", 0.0)], "\n")
def test_every_line_is_used_or_counted_or_named(notes, body, ending):
    lines = [line if isinstance(line, str) else f"{line[0]},{line[1]}" for line in body]
    # A second quote would rightly close the first, and make one cell of several lines.
    assume('"open,3' not in lines or sum('"' in line for line in lines) == 1)
    lines = [*notes, "site,bearing", *lines]
    written = [line[1] for line in body if isinstance(line, tuple)]
    try:
        table = cd.read(io.BytesIO((ending.join(lines) + ending).encode()), columns=["bearing"])
        cells = table["bearing"].to_pylist()
    except cd.InputError as error:
        is_named = re.search(r"[Ll]ine \d", str(error)) is not None
        assert is_named or not written
        return
    assert len(table) + sum(table.skipped.values()) == len(lines)
    used = [float(cell) for cell in cells if cell not in (None, "", "?")]
    assert used == written[: len(written) - table.skipped.get("summary row", 0)]
