"""Linear solvers: arrays in, arrays out."""
