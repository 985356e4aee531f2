"""What several methods share: compiled kernels, sparse products, neighbours, k-means."""
