"""From TOML or Python objects to a checked plan."""
