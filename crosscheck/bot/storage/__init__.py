"""Redis: the connection, the embedded server, and leases."""
