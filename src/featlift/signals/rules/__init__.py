"""Signal models of a few features, each of which can be read and worked out by hand."""
