"""Where each piece of input ended up in a prompt, and what was lost on the way."""

from rolecall.placement.losses import first_losses, losses_in
from rolecall.placement.media import Render
from rolecall.placement.pieces import Piece, pieces_of
from rolecall.placement.placing import Placed, place
from rolecall.placement.sentences import Loss
from rolecall.placement.written import Written, written_in

__all__ = [
    "Loss",
    "Piece",
    "Placed",
    "Render",
    "Written",
    "first_losses",
    "losses_in",
    "pieces_of",
    "place",
    "written_in",
]
