"""Two angles as two margins and a De la Vallée Poussin copula, from the paper's Discussion."""
