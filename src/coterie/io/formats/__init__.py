"""Readers of graph files. Each module has `read(file, options) -> EdgeList`."""
