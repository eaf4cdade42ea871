"""The workstation's half of the two papers: their searches, classifiers and rivals."""
