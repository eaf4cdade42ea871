"""Whose each line is, by one likelihood, and whether it is a fault. docs/methods.md has the method.

`rows` says what a machine may sound, and `lines` where a row's lines fall among the peaks. `claims`
lists the speeds and rows worth trying, `likelihood` finds the best set of them for one shaft, and
`shafts` for several. `features` is the classifier's evidence. `findings` names the faults, with
their `rivals`, `impacts` what is flagged with no part named, and `doubts` what is not cleared.
"""
