"""The record in Redis of every translation. Each change is one script, so a crash leaves none half made."""
