"""Run notebooks and store their outputs in place: `python notebooks/execute.py [FILE...]`."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from jugurk.common.files import write_atomically

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def executed(path: Path) -> nbformat.NotebookNode:
    """The notebook with fresh outputs. It runs in a temporary folder."""
    notebook: nbformat.NotebookNode = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False).execute(cwd=folder)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if "progress" in cell.metadata.get("tags", ()):
            cell.outputs = [each for each in cell.outputs if each.output_type != "display_data"]
        for output in cell.get("outputs", ()):
            # Without its kernel a widget would show an error, so its text is kept instead.
            output.get("data", {}).pop(WIDGET, None)
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        write_atomically(path, nbformat.writes(executed(path)) + "\n")
        print(f"Executed {path.name}")
