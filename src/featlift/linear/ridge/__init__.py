"""Ridge regression with held-out scores: spectral, dual, on a Nystroem basis, and from sums over folds."""
