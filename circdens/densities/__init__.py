"""Batches of densities in radians: the form in which every estimate and every draw is held."""

from circdens.densities.base import CircleDensities, Densities, TorusDensities
from circdens.densities.fourier import FourierSeries
from circdens.densities.kernel_table import KernelTable
from circdens.densities.mixtures import Mixtures
from circdens.densities.piecewise import Piecewise
from circdens.densities.tabulated import Tabulated
from circdens.densities.torus import TorusMixtures
from circdens.densities.torus_grid import TorusGrid

__all__ = [
    "CircleDensities",
    "Densities",
    "FourierSeries",
    "KernelTable",
    "Mixtures",
    "Piecewise",
    "Tabulated",
    "TorusDensities",
    "TorusGrid",
    "TorusMixtures",
]
