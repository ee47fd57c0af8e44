"""What a room is playing, and where in it the room is."""
