"""Models for rows that come after those of training."""
