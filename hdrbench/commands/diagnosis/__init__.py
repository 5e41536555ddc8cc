"""The parts of `diagnose`: measuring errors by kind of pixel, and presenting them."""
