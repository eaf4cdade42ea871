"""The healthy machine, learned once, and what departs from it. docs/baseline.md has the method.

`signature` measures a window, `learning` makes conditions of many, and `file` stores them.
`comparison` and `lines` set a window against them, and `tracking` follows that over time.
"""
