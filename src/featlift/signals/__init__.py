"""Models of signals: lifting, pooled features, voting and the evoked-potential study."""
