"""The parts of `expand`: opening its input, running the method, and writing photos."""
