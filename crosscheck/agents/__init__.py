"""What asks a model. Agents read hosts and propose plans; they cannot apply them."""
