"""What evaluation needs of Jug."""

CAN_REDRAW_CHANCE = True
