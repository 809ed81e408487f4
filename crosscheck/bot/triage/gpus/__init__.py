"""The first look at a host's NVIDIA cards."""
