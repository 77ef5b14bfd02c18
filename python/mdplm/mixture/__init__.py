"""One Dirichlet process mixture: its encoding, its chains and its predictions."""
