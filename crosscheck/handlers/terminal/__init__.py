"""Sessions in a terminal."""
