"""Time a quick method on the suite `open`, from an empty run folder, with the data already downloaded.

python benchmarks/suite.py [quick] [whole]
"""

import sys
import tempfile
from contextlib import chdir

from timing import measured

OPTIONS_AND_TARGET_SECONDS = {"quick": (["--quick"], 45), "whole": ([], 300)}

if __name__ == "__main__":
    for name in sys.argv[1:] or OPTIONS_AND_TARGET_SECONDS:
        options, target = OPTIONS_AND_TARGET_SECONDS[name]
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            seconds, gigabytes = measured("run", "--suite", "open", "--method", "akyuz", *options)
        print(f"{name}: {seconds:.0f} s and {gigabytes:.1f} GB, where the target on 2 cores is {target} s")
