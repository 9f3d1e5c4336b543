"""How notes get from the disk into git, and back."""
