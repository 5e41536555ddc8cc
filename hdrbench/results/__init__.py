"""A run's folder: its record, scores, stored clips and previews."""
