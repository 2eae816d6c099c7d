"""A model's report: what it does, how well, and why. `write` puts the other modules' parts together."""
