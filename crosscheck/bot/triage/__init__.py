"""The first look at a service, by rules, with no model."""
