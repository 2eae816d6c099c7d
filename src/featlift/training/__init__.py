"""The training core that tables and signals share: copies, validation, families and stacking."""
