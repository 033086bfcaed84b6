"""Every flag, once. Each command picks its own by name."""

import argparse
from typing import Any, get_args

from circdens.data.forms import Form, TimeForm
from circdens.results.many import ANSWERS

Flag = dict[str, Any]


def one(metavar: str | None, help: str | None = None, **options: Any) -> Flag:
    return {"metavar": metavar, "help": help, **options}


def many(metavar: str | None, help: str, **options: Any) -> Flag:
    return one(metavar, help, action="append", default=[], **options)


def switch(help: str) -> Flag:
    return {"action": "store_true", "help": help}


def choice(choices: Any, help: str, **options: Any) -> Flag:
    return {"choices": list(choices), "help": help, **options}


def picked(flags: argparse.Namespace, names: str) -> dict[str, Any]:
    """Some flags' values, as options of the same names."""
    return {name: getattr(flags, name) for name in names.split()}


FILE = {
    "column": many(
        "NAME", "the angles; twice for the torus, for u and v, or for a date and a time"
    ),
    "where": many(
        "CONDITION", "keep only these rows: species=fox,hare; or with !=, <, <=, > or >="
    ),
    "by": many(
        "COLUMN",
        "take each group of rows by itself; repeat it to cross columns. The timestamps' year, "
        "season, month, weekday and hour serve too, or time:month to name their column",
    ),
    "join": one("FILE", "a second table, such as of deployments, whose columns can then be used"),
    "on": many(
        "COLUMN", "a column that --join matches, or FIRST=SECOND; by default all that both have"
    ),
    "case": choice(["ignore", "match"], "for labels such as Fox and fox"),
    "sheet": one("NAME", "the sheet of a workbook"),
    "delimiter": one("CHAR", "between columns, if it cannot be told"),
    "decimal": choice(["point", "comma"], "the decimal mark, if it cannot be told"),
    "date-order": choice(["dmy", "mdy", "ymd"], "for dates such as 01/02/2024"),
    "summary-rows": choice(["keep", "drop"], "rows such as Total, if in doubt"),
}
DATA = {
    "unit": many(
        None,
        "radians, degrees, compass, hours, day (a fraction of one), months, or the period; "
        "twice if two columns differ",
    ),
    "missing": many(
        "CODES", "codes for no data, such as 0,990; COLUMN=0,990 for one column, or for weights"
    ),
    "form": choice(
        dict.fromkeys(get_args(Form) + get_args(TimeForm)),
        "what the numbers stand for, if not plain angles",
    ),
    "axial": switch("opposite directions are the same"),
    "resolution": many("STEP", "the rounding step; detected by default, 0 for exact"),
    "wrap": switch("accept values more than a period from zero"),
    "origin": many(None, "where results start, such as -180", type=float),
    "counts": one("COLUMN", "how many times each row was seen"),
    "weights": one("COLUMN", "relative weights"),
    "blocks": one("COLUMN", "groups of dependent rows, such as days or cameras"),
    "dependence": choice(
        ["auto", "none"],
        "auto, the default, looks for bursts and series in the rows' order or times",
        default="auto",
    ),
    "edges": one("A,B,...", "each row stands for the bin, of these, that holds its value"),
    "exposure": one("COLUMN", "how long each row's bin or month was watched"),
    "cycle": choice(["day", "week", "year"], "the values are timestamps on this cycle"),
    "tz": one("ZONE", "convert timestamps to a zone, such as Europe/Brussels"),
    "latitude": one("DEGREES", "with --longitude, use sun time; a number or a column"),
    "longitude": one("DEGREES", "east of Greenwich; a number or a column"),
    "gap": one("TIME", "keep one row for each visit, which ends after this long, such as 30min"),
    "within": many("COLUMN", "the camera, for --gap; each group of --by has its own visits"),
}
METHOD = {
    "estimator": one("NAME", default="bayes"),
    **{name: one("NAME") for name in ("prior", "basis", "sampler", "backend")},
    "degree": one(None, "fix the degree of an NNTS maximum likelihood fit", type=int),
    "ess": one(None, "the effective sample size to reach (default 400)", type=float),
    "seed": one(None, "(default 0)", type=int, default=0),
    "least": one(
        "N", "a group with fewer observations is listed, but not fitted", type=int, default=1
    ),
}
OUTPUT = {
    "json": switch("print JSON in place of the summary"),
    "level": one(None, "of intervals and bands (default 0.95)", type=float, default=0.95),
    "plot": one("OUT.png", "also .pdf or .svg"),
    "title": one(None, "of the plot"),
    "centre": one("VALUE", "the middle of a linear plot, such as noon or midnight"),
    "kind": choice(["polar", "linear"], "of plot"),
    "simultaneous": switch("plot a band that holds the whole curve"),
    "table": one("OUT.csv", "the density and its band"),
}
ARCS = {"arc": many("START,END", "report an arc's probability")}
COMPARE = ARCS | {"centre": OUTPUT["centre"], "table": one("OUT.csv", "a row for each pair")}
OVERLAP = {"matrix": one("OUT.csv", "the overlaps and their limits")}
FIT = ARCS | {
    "kind": choice(["polar", "linear", "rose", "chains"], "of plot"),
    "table": one("OUT.csv", "the density and its band, or the sectors"),
    "summary": one("OUT.csv", "one table, with a row for each group"),
    "answer": many("NAME", f"a column of --summary: {', '.join(ANSWERS)}", choices=list(ANSWERS)),
    "save": one("OUT.npz", "the whole fit, for circdens.load"),
    "sectors": one("COUNT", "report equal sectors", type=int),
    "hdr": one("MASS", "report the shortest arcs that hold this mass", type=float),
    "uniformity": switch("report the Bayes factor against uniformity"),
    "towards": one("DIRECTION", "report the evidence that the sample points this way"),
}
MODEL = {
    "covariate": many("COLUMN", "numbers are continuous, and labels are a factor"),
    "factor": many("COLUMN", "a covariate whose numbers are labels"),
    "cyclic": many(
        "COLUMN=UNIT", "a covariate that is an angle; for timestamps, day, week or year"
    ),
    "subjects": one("COLUMN", "cameras, animals or people, each of which may differ"),
    "interaction": many("A:B", "two covariates whose effects depend on each other"),
}
REGRESS = {
    "at": many("COVARIATE=VALUE", "describe the density there; others are at their usual values"),
    "subject": one("LABEL", "for this one, in place of the average over subjects"),
    "against": one("COVARIATE", "the one to plot; by default, all"),
    "answer": one(
        "NAME", f"follow it across that covariate: {', '.join(ANSWERS)}", choices=list(ANSWERS)
    ),
    "arc": one("START,END", "or follow this arc's probability"),
    "table": one("OUT.csv", "the effects, or that answer"),
    "save": one("OUT.npz", "the whole model, for circdens.load"),
}
WIND = {
    "column": many("NAME", "the directions", required=True),
    "speed": one("COLUMN", "the speeds", required=True),
    "speed-scale": one(
        "FACTOR", "multiply them first, as by 0.1 for tenths", type=float, default=1.0
    ),
    "classes": one("A,B,...", "lower bounds of speed; slower than the first is calm"),
    "sectors": one("COUNT", "(default 12)", type=int, default=12),
    "speed-label": one("TEXT", "the legend's title, such as m/s"),
}
TRACKING = {
    "column": one("NAME", "the tracked angles", required=True),
    "unit": one(None, "radians, degrees, compass, or the period", required=True),
    "time": one("COLUMN", "each frame's time, in seconds", required=True),
    "spike-time": one("COLUMN", "each spike's time, if that column has another name"),
    "spike-angle": one("COLUMN", "each spike's angle, if there are no times"),
    "missing": many("CODES", "codes for no angle, such as -1"),
    "axial": DATA["axial"],
    "by": many("COLUMN", "the cell, in the file of spikes"),
    "where": FILE["where"],
}
