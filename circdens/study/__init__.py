"""The simulation study of Binette and Guillotte, section 4."""

from circdens.study.design import PAPER_METHODS, Design
from circdens.study.families import chaotic, skewed_von_mises
from circdens.study.runner import run
from circdens.study.tables import bootstrap_interval

__all__ = ["PAPER_METHODS", "Design", "bootstrap_interval", "chaotic", "run", "skewed_von_mises"]
