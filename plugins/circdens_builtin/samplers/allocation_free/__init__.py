"""A sampler for Dirichlet process mixtures that never assigns observations to atoms.

Assignments pin the atoms' degrees, so they are summed out. The chain keeps the mixture's
likelihood at each observation, and a move costs one vector update and one sum of logs.

A Dirichlet process has infinitely many atoms. Those under a floor d are replaced by their mean:
a uniform "dust" of mass M d, for concentration M. The rest have a density proportional to the
product of M / mass, times each one's prior on location and level.
"""
