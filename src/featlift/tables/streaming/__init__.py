"""Tables too large to fit at once: a sample of their rows, and sums over all of them."""
