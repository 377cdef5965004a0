"""What evaluation needs of Agurk."""

CAN_REDRAW_CHANCE = True
