"""Runs a process whose first module is in Python, given its command's name and flags."""

import os
import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("error: " + sys.executable + " is older than Python 3.10; set PYTHON to a newer one")

folder = os.path.realpath(__file__).rsplit(os.sep, 3)[0]
sys.path.insert(0, folder)
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
del sys.argv[0]

from lingua_franca.program import main  # noqa: E402

main(folder)
