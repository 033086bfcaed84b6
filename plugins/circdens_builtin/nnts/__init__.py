"""Nonnegative trigonometric sums: densities |sum of c_k exp(iku)|^2 / (2 pi), with |c| = 1."""
