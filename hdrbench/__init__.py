"""A benchmark suite for inverse tone mapping."""

import lazy_loader

__version__ = "0.4.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so that `hdrbench --help`
# does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
