"""Short shapes that slide along a signal, with their responses pooled over intervals."""
