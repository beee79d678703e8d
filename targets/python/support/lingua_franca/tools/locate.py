"""Prints this interpreter's library and its executable, for a process that another has started."""

import os
import sys
import sysconfig

name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
folders = [os.path.join(sys.base_prefix, "lib"), sysconfig.get_config_var("LIBDIR")]
paths = [os.path.join(folder, name) for folder in folders]
for path in filter(os.path.exists, paths):
    sys.stdout.buffer.write(os.fsencode(f"{path}\n{sys.executable}\n"))
    break
else:
    sys.exit(
        f"error: Python needs {name} to run in a process that another language starts, and "
        f"{sys.executable} has none; install it (`apt install {name.partition('.so')[0]}` on "
        "Debian and Ubuntu), or give the Python federates a process of their own"
    )
