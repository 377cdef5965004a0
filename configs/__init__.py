"""Training configs, as TOML files."""
