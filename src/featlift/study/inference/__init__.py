"""The tests: within each subject, across subjects and for the population, and the vote on each trial."""
