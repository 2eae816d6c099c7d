"""Models of tables: encoding, one module per feature family, and the estimators."""
