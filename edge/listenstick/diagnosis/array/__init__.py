"""Hearing with a microphone array: beams, directions, and whose fault a sound is."""
