"""The sound that the lab works on: recordings in a manifest, and simulated machines."""
