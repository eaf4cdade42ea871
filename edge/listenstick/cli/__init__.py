"""The `listenstick` command."""
