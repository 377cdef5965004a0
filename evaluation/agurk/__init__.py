"""What evaluation needs of Agurk."""
