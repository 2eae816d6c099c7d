"""Boxes: the leaves of trees, each a few conditions on columns."""
