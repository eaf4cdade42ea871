"""Installing the monitor on a computer, checking it there, and recording labelled takes."""
