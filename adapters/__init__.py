"""The games behind other libraries' interfaces."""
