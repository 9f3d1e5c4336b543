"""What a worker from another package may import."""
