"""Linear models, permutations, harmonisation and reliability."""
