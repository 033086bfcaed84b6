"""What a new process pays: import, compilation, and the command from start to finish."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import ClassVar

import numpy as np

import circdens as cd
from circdens.cli.arguments import parse_arguments
from circdens.cli.samples import read_samples

COMMAND = [
    sys.executable,
    "-m",
    "circdens",
    "fit",
    cd.datasets.path("turtles"),
    "--unit",
    "compass",
]


def _seconds(*flags, **environment):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [*COMMAND, *flags],
            cwd=folder,
            env=os.environ | environment,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - start


def timeraw_import():
    return "import circdens"


def track_first_run():
    with tempfile.TemporaryDirectory() as empty:
        return _seconds(NUMBA_CACHE_DIR=empty)


track_first_run.unit = "seconds"


class WarmCommand:
    params: ClassVar = ["", "--plot plot.png"]
    param_names: ClassVar = ["flags"]

    def track_seconds(self, flags):
        return min(_seconds(*flags.split()) for _ in range(3))

    track_seconds.unit = "seconds"


class Reader:
    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        self.path = str(Path(self.folder.name, "wind.csv"))
        np.savetxt(
            self.path,
            np.random.default_rng(0).uniform(0, 360, (10**6, 3)),
            "%.1f",
            ",",
            header="a,b,c",
        )

    def teardown(self):
        self.folder.cleanup()

    def time_million_rows(self):
        read_samples(
            self.path, parse_arguments(["fit", self.path, "--column", "b", "--unit", "degrees"])
        )
