"""What the bot knows and can do without a model."""
