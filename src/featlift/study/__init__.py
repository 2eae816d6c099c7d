"""The evoked-potential study: when, where and in which direction two conditions differ."""
