"""Sessions: an append-only log of events, and the state that it folds into."""
