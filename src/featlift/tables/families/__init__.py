"""The families of features of the default table model."""
