"""One module per table format. Each opens a file as a `Source` of raw cells, and types nothing."""
