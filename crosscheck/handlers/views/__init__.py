"""Pure functions from a session's state to posts. Slack and the terminal each draw the same posts."""
