"""Arrays in, arrays out. Time is the last axis."""
