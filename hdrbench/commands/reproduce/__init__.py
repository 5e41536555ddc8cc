"""`reproduce`: a paper's tables, measured beside its published numbers."""
