"""Reading users' files, and writing predictions."""
