"""Densities with one peak: mixtures of uniform laws on arcs through a mode, then smoothed.

Every arc holds the mode and none crosses the antimode, so their mixture is unimodal. Smoothing with
a De la Vallée Poussin kernel adds no change of direction (Theorem 2.4(iii), Proposition 3.2).
"""
