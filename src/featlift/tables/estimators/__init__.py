"""scikit-learn's interface to the table models, one file for each kind of outcome."""
