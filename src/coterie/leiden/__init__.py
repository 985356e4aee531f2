"""Moving, refining and merging communities: the one discrete optimiser."""
