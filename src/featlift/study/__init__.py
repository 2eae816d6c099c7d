"""The evoked-potential study: when two conditions differ, with a permutation test."""
