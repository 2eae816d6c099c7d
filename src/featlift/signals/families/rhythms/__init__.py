"""Power and coupling in bands of frequency."""
