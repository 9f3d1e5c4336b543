"""Claims on files and other resources, and the leases that they share with tasks."""
