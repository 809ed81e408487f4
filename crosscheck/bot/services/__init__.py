"""Services: how each kind is launched, watched and restarted, and how its flags are edited."""
