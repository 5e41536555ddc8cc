"""Other authors' networks, rebuilt to load their published checkpoints and to do no needless work."""
