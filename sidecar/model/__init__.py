"""The local model: the queue, and Ollama behind it."""
