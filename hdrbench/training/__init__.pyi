from .losses import LogLoss as LogLoss
from .losses import PU21L1Loss as PU21L1Loss
from .losses import PU21L2Loss as PU21L2Loss
from .losses import SSIMLoss as SSIMLoss
from .pairs import Pairs as Pairs
