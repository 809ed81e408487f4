"""Reaching hosts, and reading them safely."""
