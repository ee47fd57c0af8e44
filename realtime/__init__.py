"""The Matinee server: rooms, synchronized playback, a playlist, chat and roles."""
