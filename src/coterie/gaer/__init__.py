"""The graph autoencoder that reconstructs the modularity matrix. PyTorch loads on use."""
