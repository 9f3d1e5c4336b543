"""Keeps a restore from giving back what was taken away since the backup."""
