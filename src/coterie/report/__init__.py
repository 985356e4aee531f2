"""Showing a result: its summary, an HTML page, and a plot."""
