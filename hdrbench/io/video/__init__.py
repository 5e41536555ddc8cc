"""Video files: reading any frame by its number, and writing HDR and SDR video."""
