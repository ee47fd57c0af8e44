"""Rooms, their settings, who is in them and how people get in."""
