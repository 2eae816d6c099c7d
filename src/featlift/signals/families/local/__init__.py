"""Local classifiers on learned spatial filters."""
