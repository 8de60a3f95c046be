"""A bundle in a browser."""

import atexit
import re
import subprocess
from html import escape
from typing import Any

from ._errors import RefineryError
from ._node import DIST, find_node, using_node

HEIGHT = 560


def page(bundle: Any) -> str:
    """The presentation, as one document that holds everything."""
    html: str = using_node(lambda node: node.call("page", bundle=bundle)).tobytes().decode()
    return html


def frame(document: str, height: int = HEIGHT) -> str:
    return (
        f'<iframe title="Refinery" sandbox="allow-scripts" srcdoc="{escape(document)}"'
        f' style="width: 100%; height: {height}px; border: 0"></iframe>'
    )


def serve(bundle: Any, browser: bool) -> str:
    """Starts the bridge on the bundle, for as long as Python lives, and gives its link."""
    process = subprocess.Popen(
        [find_node(), DIST / "cli" / "host.js", "open" if browser else "serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    atexit.register(process.terminate)
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(bundle)
    link = re.search(r"http:\S+", process.stdout.readline().decode())
    if link is None:
        raise RefineryError("The page did not start. `refinery serve` in a terminal says why.")
    return link[0]
