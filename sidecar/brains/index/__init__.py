"""What is known of each source file, and how it is found out."""
