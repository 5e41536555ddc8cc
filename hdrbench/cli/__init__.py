"""The command line. It only turns arguments into calls of the commands."""
