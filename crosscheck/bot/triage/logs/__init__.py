"""The first look at a service's log."""
