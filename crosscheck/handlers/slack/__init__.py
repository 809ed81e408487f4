"""Slack: listeners and an inbox on the way in, blocks and one outbox on the way out."""
