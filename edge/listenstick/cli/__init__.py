"""The `listenstick` command.

`--help` must be quick on a Pi, so the modules here import NumPy and the rest of the product only
inside their functions.
"""

from listenstick.cli.alarm import alarm
from listenstick.cli.bearing import bearing
from listenstick.cli.demo import demo
from listenstick.cli.diagnose import diagnose
from listenstick.cli.doctor import doctor
from listenstick.cli.learn import learn
from listenstick.cli.locate import locate
from listenstick.cli.monitor import MonitorCommand, monitor
from listenstick.cli.program import new_app, run
from listenstick.cli.record import record
from listenstick.cli.setup import setup
from listenstick.cli.status import status
from listenstick.cli.trend import trend

app = new_app("Listen to a machine and say whether a rolling bearing is failing, and which part.")
app.command()(demo)
app.command()(diagnose)
app.command(cls=MonitorCommand)(monitor)
for command in (bearing, learn, locate, setup, doctor, status, trend, alarm, record):
    app.command()(command)


def main() -> None:
    run(app)
