"""The `listenstick` command.

`--help` must be quick on a Pi, so the modules here import NumPy and the rest of the product only
inside their functions.
"""

from listenstick.cli.demo import demo
from listenstick.cli.diagnose import diagnose
from listenstick.cli.monitor import MonitorCommand, monitor
from listenstick.cli.program import new_app, run

app = new_app("Listen to a machine and say whether a rolling bearing is failing, and which part.")
app.command()(demo)
app.command()(diagnose)
app.command(cls=MonitorCommand)(monitor)


def main() -> None:
    run(app)
