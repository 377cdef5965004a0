"""The notebook's table and viewer. The browser is sent views, never a state or a seed."""
