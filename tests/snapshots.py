"""Snapshots and events made by hand, for whatever shows them."""

import time

import numpy as np

from listenstick.follow.alarm import AlarmStatus
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.spectra import DatedSpectrum
from listenstick.monitor.status import ArrayHealth, BearingView, Instrument, Snapshot
from listenstick.monitor.trend import Trend
from listenstick.results import Direction, Line, Spectrum, State, Verdict

MARKUP = "<img src=x onerror=\"document.title='run'\"> & {{ 7*7 }} $x^$ 泵"


def sound(name):
    spectrum = Spectrum(0.2, np.random.default_rng(0).uniform(-3, 5, 4000))
    return Verdict(
        name, State.OK, "No fault heard.", rpm=1772.4, health_db=-1.26, spectrum=spectrum
    )


def damaged(name):
    """An outer race at 105 Hz, and a weaker flaw in the cage."""
    db = np.random.default_rng(1).uniform(-3, 5, 4000)
    db[[525, 1050, 1575]] = 27, 22, 16
    return Verdict(
        name,
        State.DAMAGE,
        "Strong impacts repeat at the rate of the outer race.",
        faults=("outer", "cage"),
        rpm=1760.0,
        lines=tuple(Line("outer", n, 105.2 * n, 105.0 * n, db[525 * n]) for n in (1, 2, 3)),
        advice="Inspect the bearing.",
        direction=Direction(135.0, 20.0, 6.0, "array"),
        health_db=12.34,
        spectrum=Spectrum(0.2, db),
    )


def view(verdict, **flags):
    now = time.time()
    points = tuple((now - 3600 * (48 - hour), verdict.health_db * hour / 48) for hour in range(49))
    trend = Trend(verdict.health_db, verdict.health_db / 2, (), points, (points,))
    return BearingView(
        verdict.bearing,
        AlarmStatus(verdict, verdict, **flags),
        2.0,
        now,
        None,
        trend,
        spectrum=verdict.spectrum
        and DatedSpectrum(verdict.spectrum, verdict.lines, "window", now - 2),
    )


def snapshot(*views, machine="Pump 7", alarms=(), uptime_s=70_000.0, problems=(), replay=False):
    arrays = (ArrayHealth("array", hearing=True),)
    instrument = Instrument(
        ok=True, replay=replay, problems=problems, arrays=arrays, model="starter", uptime_s=uptime_s
    )
    return Snapshot(machine, time.time(), views, alarms, instrument)


def raised(number, bearing="drive", text="An alarm."):
    return Event(number, time.time(), EventKind.RAISED, bearing, text, damaged(bearing))
