"""What evaluation needs of Jug."""
