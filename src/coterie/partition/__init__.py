"""A partition as plain data, and its scores."""
