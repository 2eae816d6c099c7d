"""A curve for each column and a few pairs of columns: a generalised additive model that can be read whole.

`block`, `table`, `axis` and `layout` are the fitted model, and `frames` and `sql` write it out. The rest
fits it: start at `fitting`.
"""
