"""A model in a notebook."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import anywidget
import numpy as np
import traitlets

from ._node import HERE, using_node
from ._page import HEIGHT, frame, page

if TYPE_CHECKING:
    from ._model import Model


class View(anywidget.AnyWidget):
    """The presentation. It runs in the reader's browser, so it needs no port on the kernel."""

    _esm = (HERE / "view.js").read_text(encoding="utf-8")
    _page = traitlets.Unicode().tag(sync=True)
    # Empty for as long as the page's own is the latest.
    _bundle = traitlets.Bytes().tag(sync=True)
    height = traitlets.Int(HEIGHT).tag(sync=True)
    # What the sliders say: scalar arguments, and dimensions that no array fixes.
    values: "traitlets.Dict[str, float]" = traitlets.Dict(read_only=True).tag(sync=True)
    sizes: "traitlets.Dict[str, int]" = traitlets.Dict(read_only=True).tag(sync=True)

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._first = model._ask("bundle")["bundle"]
        super().__init__(_page=page(self._first))
        self._take(self._amended([]))

    def set(self, /, *args: Any, **kwargs: Any) -> None:
        """Gives arguments, scalars or arrays, as a call of the model does."""
        self._change({"inputs": self._model._inputs(args, kwargs)})

    def resize(self, /, **sizes: int) -> None:
        self._change({"sizes": sizes})

    def _amended(self, changes: list[Mapping[str, Any]]) -> Any:
        bundle = np.frombuffer(self._bundle, np.uint8) if self._bundle else self._first
        steps = [{"inputs": self.values, "sizes": self.sizes}, *changes]
        return using_node(lambda node: node.call("amend", bundle=bundle, steps=steps))

    def _change(self, change: Mapping[str, Any]) -> None:
        answer = self._amended([change])
        with self.hold_sync():
            self._take(answer)
            self._bundle = answer["bundle"].tobytes()

    def _take(self, answer: Mapping[str, Any]) -> None:
        for name in "values", "sizes":
            self.set_trait(name, answer[name])

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """Where there is no kernel, as in a saved copy, the page stands alone."""
        widget, _ = super()._repr_mimebundle_(**kwargs) or ({}, {})
        html = frame(page(self._amended([])["bundle"]), self.height)
        return widget | {"text/plain": repr(self._model), "text/html": html}
