"""Listens to a machine and says whether a rolling bearing is failing, and which part."""
