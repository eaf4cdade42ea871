"""The loop that listens for ever, its state machine and its outputs."""
