"""Things that show colours and pin levels. Nothing here knows what a verdict is."""
