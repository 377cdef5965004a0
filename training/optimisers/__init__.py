"""How networks follow their gradients."""
