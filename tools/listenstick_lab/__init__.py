"""The workstation tool: simulation, search, fitting, scoring and pictures."""
