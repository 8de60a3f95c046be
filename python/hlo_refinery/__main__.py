"""The `refinery` command, for those who installed with pip."""

import os
import subprocess
import sys

from ._errors import RefineryError
from ._node import DIST, find_node


def main() -> None:
    try:
        command = [find_node(), str(DIST / "cli" / "refinery.js"), *sys.argv[1:]]
    except RefineryError as missing:
        sys.exit(str(missing))
    # On Windows, exec would return to the shell at once.
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
