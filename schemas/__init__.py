"""Messages, the policy tree and the inventory. Nothing here imports the rest of the project."""
