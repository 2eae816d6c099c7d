"""Reading signals from files: those that come cut up, and whole recordings."""
