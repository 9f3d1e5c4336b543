"""OAuth 2.1 on the SDK's provider."""
