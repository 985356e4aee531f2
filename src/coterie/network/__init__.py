"""A network as plain data: ids, links, features, and their validation."""
