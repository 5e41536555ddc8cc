from . import io as io
from . import metrics as metrics
from . import training as training
from .commands.bundle import bundle as bundle
from .commands.check_method import check_method as check_method
from .commands.diagnose import diagnose as diagnose
from .commands.expand import expand as expand
from .commands.figure import figure as figure
from .commands.render import render as render
from .commands.report import report as report
from .commands.reproduce.command import reproduce as reproduce
from .commands.run import run as run
from .commands.score import score as score
from .commands.store import stored as stored
from .commands.train import train as train
from .core.errors import InputError as InputError
from .core.errors import JobsFailed as JobsFailed
from .core.job import Job as Job
from .imaging.clip import Clip as Clip
from .io import open_clip as open_clip
from .methods import per_frame as per_frame
from .methods.torch_method import from_torch as from_torch
from .metrics.lookup import metric as metric
from .protocol.definitions import pixels_per_degree as pixels_per_degree
from .reporting.drift import check as check
from .results.folder import Results as Results

__version__: str
