"""Subtitle tracks: uploaded as SRT, WebVTT or ASS, and served as WebVTT."""
