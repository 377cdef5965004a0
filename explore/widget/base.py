"""What the table and the viewer share."""

from typing import Any

from ...common.extras import needs_extra
from .scenes import SCRIPT, STYLE

with needs_extra("notebooks", "a table or a viewer"):
    import traitlets as traitlets
    from anywidget import AnyWidget
    from IPython.core.getipython import get_ipython as get_ipython


class CardWidget(AnyWidget):
    _esm = SCRIPT
    _css = STYLE
    scene = traitlets.Dict(read_only=True).tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        # Before any slow work: silence is how the page learns of a kernel's restart.
        self.on_msg(lambda *_: self.send({"heard": True}))
