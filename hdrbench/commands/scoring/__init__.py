"""The parts of `score`: opening what it is given, and writing maps of visible differences."""
