"""What the samplers of mixture priors share: the state of a chain, and its atoms."""
