"""What is measured of a contender's answers, in one file for each kind of outcome."""
