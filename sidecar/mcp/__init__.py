"""The MCP edge: a module for each toolset, and the server that offers them."""
