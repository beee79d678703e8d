"""Loads the binding, which all of a program's modules share, in this module's place."""

import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

_path = os.path.join(__file__.rsplit(os.sep, 3)[0], "liblfpython.so")
_loader = ExtensionFileLoader(__name__, _path)
sys.modules[__name__] = _loader.create_module(ModuleSpec(__name__, _loader, origin=_path))
_loader.exec_module(sys.modules[__name__])
