"""The steps between a scene and its score that are the same for every method."""
