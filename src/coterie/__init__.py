"""Find the communities in a network, and keep them current as it grows."""
