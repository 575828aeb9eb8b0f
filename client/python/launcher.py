#!/usr/bin/env python
"""The `khop` that pip puts on the path. It becomes the command inside the Python package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

# Importing the package would load NumPy and gRPC for nothing.
package = importlib.util.find_spec("khop")
if package is None or package.origin is None:
    sys.exit("khop: the Python package khop is not on Python's path; install it again")
command = Path(package.origin).parent / "bin" / "khop"
# Python ignores these, and the command would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(command, [command, *sys.argv[1:]])
