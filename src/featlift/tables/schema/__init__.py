"""What each column of a table is, and how its cells become numbers.

`inference` decides a column once, for frames and for files. The `columns.Column` that results is saved in the
model, and reads the cells of every later table.
"""
