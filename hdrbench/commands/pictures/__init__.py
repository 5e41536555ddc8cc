"""The parts of `figure`. `diagnose` shares its scenes, crops and sheets."""
