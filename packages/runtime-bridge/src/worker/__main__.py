"""The process that holds a native runtime. The bridge starts it, and may kill it at any time."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from channel import Channel


def exit_with_the_bridge() -> None:
    """A write fails once nobody reads it, also through SSH and while a kernel never returns."""
    with suppress(OSError):
        while True:
            os.write(2, b"\0")
            time.sleep(0.5)
    # A compiler that it started is in its process group.
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=exit_with_the_bridge, daemon=True).start()
    # When the machine runs out of memory, Linux should end this process and not the user's others.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    channel = Channel(sys.stdin.buffer, open(os.dup(1), "wb"))
    # Whatever a library prints must not land among the frames.
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        serve(channel)
    # A clean exit would wait for the other processes of a group.
    os._exit(0)


def serve(channel: Channel) -> None:
    settings = channel.receive()
    try:
        # Imported late, so that a Python without the packages can say so.
        from session import Session

        session = Session(settings, channel)
    except Exception as error:
        codes = {"ModuleNotFoundError": "not-installed", "PluginError": "refused"}
        channel.fail(codes.get(type(error).__name__, "setup-failed"), error)
        return
    session.serve()


main()
