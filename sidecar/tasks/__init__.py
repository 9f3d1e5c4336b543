"""Tasks: filing, claiming, finishing and deciding on them."""
