"""Three small data sets, in degrees. README.md beside them gives their sources and licence."""

from pathlib import Path

import numpy as np

from circdens.arrays import Array


def path(name: str) -> Path:
    """The CSV file of "turtles", "ants" or "feldspar_laths"."""
    return Path(__file__).with_name(f"{name}.csv")


def turtles() -> Array:
    """The bearings taken by 76 turtles after treatment."""
    return np.loadtxt(path("turtles"), skiprows=1)


def ants() -> Array:
    """The directions chosen by 100 ants that faced a black target, to the nearest 10 degrees."""
    return np.loadtxt(path("ants"), skiprows=1)


def feldspar_laths() -> Array:
    """The long axes of 133 feldspar laths in basalt. These are axial data."""
    return np.loadtxt(path("feldspar_laths"), skiprows=1)
