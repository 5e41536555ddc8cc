"""For your own training loop: `Pairs` and the losses. Also the loop, checkpoints and files of our methods."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, since reading a trained file's
# description must not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
