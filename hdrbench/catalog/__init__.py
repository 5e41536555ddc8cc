"""Cards, which describe methods and datasets, and their downloads."""
