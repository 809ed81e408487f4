"""A practice host, a simulated engine and faults to try the bot on."""
