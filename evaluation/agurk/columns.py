"""What a dataset of Agurk holds beside the decisions."""

from ..datasets.columns import Columns, note_hands

COLUMNS = Columns({"true_hands": "hands"}, note_hands)
