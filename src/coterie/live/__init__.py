"""Placing new nodes, updating a result, and keeping community ids."""
