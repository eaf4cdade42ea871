"""Following one bearing over time, with no clock and no I/O.

The monitor, the route and a report's series give it verdicts, and say in which unit they count:
seconds of sound, or visits (`persistence`). `alarm` turns them into a state that lasts. It asks
`lasting` whether a sound that could be anyone's counts yet, `hearing` whether a window could have
heard the fault again, and `severity` how soon to act. `learner` says what is sound, and makes a
baseline of it. A route gives it visits, and `live_baseline` a monitor's windows, among which
`loads` tells a new load from wear. `long_averages` finds what is too faint for any one minute.
"""
