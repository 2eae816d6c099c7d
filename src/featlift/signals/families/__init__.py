"""The families of features of the default signal model."""
