"""The command line, from a file to its outputs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import circdens as cd

TURTLES = ["fit", cd.datasets.path("turtles"), "--unit", "compass"]
ANIMALS = ["animals.csv", "--column", "time", "--unit", "hours"]


@pytest.fixture(autouse=True)
def _animals(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"species": np.repeat(["=owl()", "$lark$", "fox"], 40), "zone": np.tile([1, 2], 60)}
    )
    table["time"] = rng.normal(np.repeat([0, 7, 3], 40), 2) % 24
    table["bearing"] = rng.normal(90, 20, 120)
    table.to_csv(tmp_path / "animals.csv", index=False)


def test_the_command_gives_what_python_gives(command, turtles):
    status, output, _ = command(*TURTLES, "--plot", "t.svg", "--table", "t.csv", "--save", "t.npz")
    assert (status, output) == (0, turtles.summary() + "\n")
    pd.testing.assert_frame_equal(
        pd.read_csv("t.csv"), pd.DataFrame(turtles.table()), check_dtype=False
    )
    assert "<svg" in Path("t.svg").read_text()
    assert cd.load("t.npz").pdf(60) == turtles.pdf(60)


def test_json(command, turtles):
    flags = [
        "--json",
        "--missing",
        "-999,8",
        "--sectors",
        4,
        "--arc",
        "N,E",
        "--hdr",
        0.5,
        "--uniformity",
    ]
    found = json.loads(command(*TURTLES, *flags)[1])
    assert (found["n"], found["excluded"], found["diagnostics"]["converged"]) == (
        75,
        {"code 8": 1},
        True,
    )
    assert found["mean_direction"]["lower"] < 64 < found["mean_direction"]["upper"]
    assert [sector["sector"] for sector in found["sectors"]] == ["N", "E", "S", "W"]
    assert len(found["modes"]) == 2
    assert found["arcs"][0]["value"] > 0.5
    assert found["uniformity"]["log_bayes_factor"] > 10


def test_groups_and_filters(command):
    flags = [
        "--by",
        "Species",
        "--where",
        "zone=2.0",
        "--json",
        "--table",
        "t.csv",
        "--plot",
        "p.png",
    ]
    groups = json.loads(command("fit", *ANIMALS, *flags, "--save", "fit.npz")[1])
    assert [(group["group"], group["n"]) for group in groups] == [
        ("=owl()", 20),
        ("$lark$", 20),
        ("fox", 20),
    ]
    assert pd.read_csv("t.csv").group.unique().tolist() == ["'=owl()", "$lark$", "fox"]
    assert cd.load("fit-fox.npz").to_dict()["modes"] == groups[2]["modes"]


def test_overlap_of_groups_and_of_saved_fits(command):
    pair = ["--by", "species", "--where", "species=fox,$lark$"]
    (found,) = json.loads(command("overlap", *ANIMALS, *pair, "--json", "--plot", "o.png")[1])[
        "overlaps"
    ]
    assert found["lower"] < 0.317 < found["upper"]
    command("fit", *ANIMALS, *pair, "--save", "f.npz")
    assert f"{found['value']:.3f}" in command("overlap", "f-_lark_.npz", "f-fox.npz")[1]


def test_two_columns_are_a_torus(command):
    status, output, _ = command(
        "fit",
        *ANIMALS,
        "--column",
        "bearing",
        "--unit",
        "compass",
        "--where",
        "zone=1",
        "--plot",
        "p.png",
    )
    assert status == 0
    assert "Mutual information" in output


def test_fixed_degree(command):
    assert (
        json.loads(command(*TURTLES, "--estimator", "nnts-aic", "--degree", 3, "--json")[1])[
            "degree"
        ]
        == 3
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "COMMAND"),
        (["fit", "nowhere.csv", "--unit", "degrees"], "nowhere.csv: No such file"),
        (["fit", ".", "--unit", "degrees"], "directory"),
        (TURTLES[:2], "Give --unit"),
        ([*TURTLES[:3], "radians"], "--unit degrees"),
        ([*TURTLES[:3], "hours"], "--missing 27"),
        ([*TURTLES, "--prior", "adaptve"], "Did you mean 'adaptive'"),
        ([*TURTLES, "--seed", "-1"], "seed"),
        ([*TURTLES, "--level", "95"], "level"),
        ([*TURTLES, "--ess", "nan"], "ess"),
        ([*TURTLES, "--plot", "out.doc"], ".png"),
        ([*TURTLES, "--table", "no/folder.csv"], "no such folder"),
        ([*TURTLES, "--table", "a.png", "--plot", "a.png"], "same name"),
        ([*TURTLES, "--colour"], "unrecognized"),
        (["fit", *ANIMALS, "--where", "species=cat"], "No row has species = 'cat'.*fox"),
        (["fit", *ANIMALS, "--table", "./animals.csv"], "is the input"),
        (["fit", *ANIMALS, "--column", "zone", "--column", "bearing"], "Three or more"),
        (["overlap", *ANIMALS], "--by"),
        (["study", "--methods", "pd,nope"], "no method 'nope'"),
    ],
)
def test_a_mistake_gives_one_line(command, words, message):
    status, output, errors = command(*words)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert re.search(message, errors)


def test_a_failed_run_leaves_existing_files(command, tmp_path):
    Path("t.csv").write_text("old")
    assert command(*TURTLES, "--table", "t.csv", "--plot", "t.png", "--centre", "teatime")[0] == 2
    assert Path("t.csv").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"animals.csv", "t.csv"}


def test_a_pipe_is_not_replaced_by_a_file(command):
    os.mkfifo("pipe")
    assert "not a file" in command(*TURTLES, "--table", "pipe")[2]
    assert Path("pipe").is_fifo()


def test_a_file_past_the_limit_is_refused_unread(command):
    with Path("huge.csv").open("wb") as file:
        file.truncate(2**31)
    assert "1 GiB" in command("fit", "huge.csv", "--unit", "degrees")[2]


def test_runs_as_a_program_on_standard_input(turtles):
    words = [sys.executable, "-m", "circdens", "fit", "-", "--unit", "compass", "--json"]
    done = subprocess.run(words, input=TURTLES[1].read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["mean_direction"]["value"] == turtles.mean_direction().value


def test_a_group_with_no_values_is_named_and_the_rest_are_fitted(command, tmp_path):
    (tmp_path / "sites.csv").write_text("site,bearing\na,10\nb,NA\na,40\nb,\nc,200\n")
    flags = ["--unit", "compass", "--by", "site", "--estimator", "kde", "--json"]
    status, out, err = command("fit", "sites.csv", *flags)
    assert status == 0
    assert [group["group"] for group in json.loads(out)] == ["a", "c"]
    assert "leaving out group 'b'" in err
