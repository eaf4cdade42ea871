"""The listening rod: an alarm's clip, and the live beam."""

import io

import numpy as np
import soxr
from flask import Blueprint, Response, request, send_file

from listenstick import audible
from listenstick.config.directions import aim_of
from listenstick.diagnosis.array.geometry import Aim
from listenstick.errors import InputError
from listenstick.monitor.history import open_history
from listenstick.monitor.service import Service
from listenstick.web.app import chosen, number, typed
from listenstick.web.evidence import raising_event

LIVE_RATE_HZ = 24_000  # whatever the sensor's, which a browser must know before the first piece

# In blocks of a tenth of a second. A filter spoils both ends of what it is given, so a piece is cut
# from the middle of more, and the beam learns the room from all of that.
_HEARD, _EDGE, _FIRST_PIECE = 24, 2, 10


def sound_views(service: Service) -> Blueprint:
    views = Blueprint("sound", __name__, url_prefix="/sound")

    @views.get("/clip.wav")
    def clip() -> Response:
        """Of the event that last raised this bearing's alarm."""
        name = request.args.get("bearing", "")
        with open_history(service.folder) as history:
            raised = raising_event(history, name)
            kept = history.evidence(raised).clip if raised else None
        if not (kept and raised and (verdict := raised.verdict)):
            raise InputError("no clip of this bearing's alarm is kept")
        way = verdict.direction
        aim = Aim(way.azimuth_deg, way.elevation_deg) if way else None
        x, rate_hz = audible.one_channel(kept.samples, kept.rate_hz, aim)
        strikes_hz = audible.impacts_hz(verdict)
        band = audible.ringing_band(x, rate_hz, strikes_hz) if typed("filtered") else None
        wav = audible.as_wav(audible.for_ears(x, rate_hz, band), rate_hz)
        return send_file(io.BytesIO(wav), "audio/wav")  # in ranges, which an iPhone asks for

    @views.get("/live")
    def live() -> Response:
        """The 16-bit samples `after` those of the last answer, in the `band` that it gave."""
        config = service.config
        bearing = chosen("bearing", config.bearings)
        aimed = [array for array in config.arrays if aim_of(bearing, array)]
        array = chosen("array", config.arrays if typed("array") else (aimed or config.arrays)[:1])
        count, blocks = service.captures[array.name].recent()
        blocks = blocks[-_HEARD:]
        if len(blocks) < _FIRST_PIECE + 2 * _EDGE:
            return Response(status=204)
        samples = np.concatenate([block.samples for block in blocks], axis=-1)
        x, rate_hz = audible.one_channel(samples, blocks[0].rate_hz, aim_of(bearing, array))
        band = None
        if typed("band"):
            low, _, high = typed("band").partition("-")
            band = number(low, least=0, most=1e6), number(high, least=0, most=1e6)
        elif typed("filtered"):
            shown = [v.status.shown for v in service.snapshot().bearings if v.name == bearing.name]
            band = audible.ringing_band(x, rate_hz, audible.impacts_hz(shown[0]) if shown else None)
        end = count - _EDGE
        wanted = end - request.args.get("after", end - _FIRST_PIECE, type=int)
        last = len(blocks) - _EDGE
        first = last - min(max(wanted, 0), last - _EDGE)
        edges = np.cumsum([0, *(block.samples.shape[-1] for block in blocks)])
        start, stop = np.rint(edges[[first, last]] * LIVE_RATE_HZ / blocks[0].rate_hz).astype(int)
        piece = soxr.resample(audible.for_ears(x, rate_hz, band), rate_hz, LIVE_RATE_HZ)[start:stop]
        words = (piece.clip(-1, 1) * 32767).astype("<i2").tobytes()
        headers = {"X-After": str(end), "X-Band": "{:g}-{:g}".format(*band) if band else ""}
        return Response(words, headers=headers, mimetype="application/octet-stream")

    return views
