"""A small or additive table model as one SQL query. Each block says its own part, from `SqlColumns`."""
