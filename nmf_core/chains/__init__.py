"""What a sampler keeps of its chains, and how it judges them."""
