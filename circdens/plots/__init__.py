"""Figures. matplotlib is imported only when one is drawn."""

from circdens.plots.chains import plot_chains
from circdens.plots.density import plot

__all__ = ["plot", "plot_chains"]
