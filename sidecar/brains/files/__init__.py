"""The `.brain` files on disk."""
