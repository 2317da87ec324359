"""The web console: static files that the gateway serves as they are."""
