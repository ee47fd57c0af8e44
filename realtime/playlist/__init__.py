"""What a room has lined up to watch."""
