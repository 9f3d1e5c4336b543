"""What the benchmark `references` is made of: code bases, their oracles, and the score."""
