"""The metrics. Each is a `Metric`: a description, and a function of arrays or tensors in cd/m².

Example:
    >>> import numpy as np
    >>> from hdrbench.metrics import delta_e_itp
    >>> reference = np.full((8, 8, 3), 100.0)
    >>> round(delta_e_itp(1.1 * reference, reference), 1)
    6.9
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
