"""Reading data, and saving and loading models."""
