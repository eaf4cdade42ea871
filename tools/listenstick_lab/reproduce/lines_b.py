"""Paper B's experiments on signals: the NU1004's line, and which components count."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from listenstick.arrays import Floats
from listenstick.dsp import tvfemd
from listenstick.dsp.enhancement import correlation_kurtosis, weighted_sum
from listenstick.dsp.envelope import analytic, envelope
from listenstick.dsp.frft import frft
from listenstick.dsp.indicators import kurtosis
from listenstick.dsp.narrowband import strongest_line
from listenstick.machine.bearing import orders_from_geometry
from listenstick.sources.simulator import Scene, render
from listenstick_lab.parallel import each
from listenstick_lab.reproduce.envelopes import CLEAR_DB, envelope_spectrum
from listenstick_lab.reproduce.study import Outcome, Study, Table

RATE_HZ = 16_000  # the most that the paper's array gives
# The paper's table is not available. Twelve rollers of this size give its 64.48 Hz.
NU1004 = Scene(
    780, orders_from_geometry(12, 5.2, 30), {"outer": -3.0}, sounds={"shaft": -8.0}, direct_db=6
)
OUTER_HZ = NU1004.orders.bpfo * NU1004.rpm / 60

_SENSITIVE = 0.7  # of the largest correlation kurtosis


def nu1004_sound(build: int, *, clicks_db: float | None = None) -> Floats:
    """A second of an outer-race fault, heard through the air, with or without random blows."""
    sounds = NU1004.sounds | ({} if clicks_db is None else {"impacts": clicks_db})
    return render(replace(NU1004, build=build, slip=0, sounds=sounds), seconds=1, rate_hz=RATE_HZ)


def _decomposed(build: int) -> Floats:
    return tvfemd(nu1004_sound(build))


def _decomposed_with_clicks(build: int) -> Floats:
    return tvfemd(nu1004_sound(build, clicks_db=-10))


def nu1004(study: Study, figure: Figure) -> Outcome:
    runs = each(_decomposed, study.seeds(20), doing="Decomposing", jobs=study.jobs)
    routes = {
        "Weighted TVF-EMD, FRFT": [weighted_sum(components) for components in runs],
        "FRFT alone": [components.sum(axis=0) for components in runs],
    }
    rows = []
    for route, signals in routes.items():
        lines = [strongest_line(x, rate_hz=RATE_HZ) for x in signals]
        # The shaft's fifth harmonic is only 0.52 Hz from the fault's line.
        others = [x.hz for x in lines if abs(math.remainder(x.hz, NU1004.rpm / 60)) > 0.15]
        hits, shaft = sum(abs(hz - OUTER_HZ) <= 0.5 for hz in others), len(lines) - len(others)
        medians = np.median([(line.hz, line.order, line.prominence_db) for line in lines], axis=0)
        rows.append((route, f"{hits} of {len(lines)}", shaft, *medians))

    weighted = routes["Weighted TVF-EMD, FRFT"]
    losses = np.median([_peak(x, 1) / _peak(x, 1.01) for x in weighted])
    weights = [correlation_kurtosis(components) for components in runs]
    sensitive = np.median([np.sum(w > _SENSITIVE * w.max()) for w in weights])
    facts = [(np.median([len(w) for w in weights]), sensitive, 20 * np.log10(losses))]

    panels = figure.subplots(2, 2).flat
    panels[0].bar(1 + np.arange(len(weights[0])), weights[0] / weights[0].max())
    panels[0].axhline(_SENSITIVE, linestyle=":")
    panels[0].set(title="Correlation kurtosis", xlabel="Component")
    orders = np.linspace(0.995, 1.015, 81)
    panels[1].plot(orders, [_peak(weighted[0], order) for order in orders])
    panels[1].set(title="The envelope's FRFT at the fault's frequency", xlabel="Order", yticks=[])
    panels[1].set_xticks([1, 1.01])
    envelope_spectrum(weighted[0], RATE_HZ).draw(panels[2], "After weighting", OUTER_HZ)
    line = strongest_line(weighted[0], rate_hz=RATE_HZ)
    panels[3].plot(np.arange(400) / line.rate_hz, line.filtered[:400])
    panels[3].set(title=f"After the 1 Hz filter: {line.hz:.2f} Hz", xlabel="Seconds", yticks=[])

    columns = {"Route": "", "Within 0.5 Hz": "", "A shaft harmonic instead": "d"}
    columns |= {"Hz": ".2f", "Order": ".5f", "dB": ".1f"}
    more = {"Components": "g", f"Above {_SENSITIVE}": "g", "Lost at order 1.01, dB": ".0f"}
    return Outcome(
        title="Paper B: an NU1004's outer race",
        reported="64.66 Hz against 64.48 Hz in theory, at order 1.01; 15 components, of which 6, "
        "7, 12 and 13 exceed 0.7.",
        method=f"{len(runs)} machines at 780 rpm for 1 s, the fault 3 dB below the noise. The "
        "strongest line from 10 to 500 Hz is taken, in dB over the median. Figures are medians.",
        tables=[Table(columns, rows), Table(more, facts)],
    )


def _peak(x: Floats, order: float) -> float:
    """Of the FRFT of a second's envelope, in the two bins about the fault's frequency."""
    swell = envelope(x)
    at = x.size // 2 + int(OUTER_HZ)
    return float(np.abs(frft(analytic(swell - swell.mean()), order=order))[at : at + 2].max())


def component_choice(study: Study, figure: Figure) -> Outcome:
    runs = each(_decomposed_with_clicks, study.seeds(20), doing="Decomposing", jobs=study.jobs)
    ways: dict[str, Callable[[Floats], Floats]] = {
        "The component of highest kurtosis": lambda c: c[kurtosis(c).argmax()],
        "That of highest correlation kurtosis": lambda c: c[correlation_kurtosis(c).argmax()],
        "All, weighted": weighted_sum,
        "The untreated sound": lambda c: c.sum(axis=0),
    }
    rows = []
    for (name, way), axes in zip(ways.items(), figure.subplots(2, 2).flat, strict=True):
        spectra = [envelope_spectrum(way(components), RATE_HZ) for components in runs]
        heights = np.array([spectrum.line(OUTER_HZ)[1] for spectrum in spectra])
        rows.append((name, f"{np.sum(heights >= CLEAR_DB)} of {len(runs)}", np.median(heights)))
        spectra[0].draw(axes, name, OUTER_HZ)
    return Outcome(
        title="Paper B: choosing components among random blows",
        reported="Kurtosis picks a component of impulse noise; correlation kurtosis does not.",
        method="NU1004s with random blows 7 dB below the fault. The fault is found where "
        f"its line stands {CLEAR_DB:g} dB over the envelope spectrum's floor.",
        tables=[Table({"Signal": "", "Fault found": "", "Median line, dB": ".1f"}, rows)],
    )
