"""Table files of any format, as rows to fit on or to predict for."""
