"""The versioned policy store: what is in force, what is proposed, and how the one becomes the other."""
