"""`listenstick status`: each bearing's state and trend, recent alarms, and the monitor's health."""

from typing import Any

from listenstick.cli import options
from listenstick.cli.monitor import ConfigArgument, StateDir, one_config
from listenstick.cli.program import say, say_wrapped

_ALARMS_SHOWN = 8
_WHERE = "azimuth {azimuth_deg:.0f} +/- {uncertainty_deg:.0f} degrees from {array!r}"


def status(
    config_argument: ConfigArgument = None,
    config_file: options.ConfigFile = None,
    state_dir: StateDir = None,
    as_json: options.Json = False,
) -> None:
    """Show what the monitor holds, whether or not it is running."""
    from listenstick.cli import wording
    from listenstick.monitor.control import status_of
    from listenstick.monitor.folder import folder_of

    config_file = one_config(config_argument, config_file)
    record = status_of(state_dir or folder_of(config_file))
    if as_json:
        say(wording.json_line(record))
        return
    for bearing in record["bearings"]:
        _print_bearing(wording.subject(record["machine"], bearing["bearing"]), bearing)
        say()
    if record["alarms"]:
        say("Recent alarms")
        for event in record["alarms"][-_ALARMS_SHOWN:]:
            _print_event(event)
        say()
    _print_instrument(record["instrument"])


def _print_bearing(subject: str, bearing: dict[str, Any]) -> None:
    from listenstick.cli.wording import describe_velocity
    from listenstick.messages import spoken

    marks = [_headline(bearing)]
    if bearing["state"] in ("warning", "damage"):
        marks.append("acknowledged" if bearing["acknowledged"] else "not acknowledged")
    marks += ["latched"] * bearing["latched"]
    marks += [f"shelved until {bearing['shelved_until']}"] * bearing["shelved"]
    say(f"{subject}: {', '.join(marks)}")
    age_s, window, way = bearing["age_s"], bearing["window"], bearing["direction"]
    differs = window["state"] != bearing["state"]
    rows = {
        "Finding": bearing["reason"],
        "Urgency": bearing.get("urgency"),
        "Do": bearing["advice"],
        "Now": differs and f"{_headline(window).lower()}. {window['reason']}",
        "Where": way and _WHERE.format(**way),
        "Since": bearing["since"],
        "Heard": "not yet" if age_s is None else f"{spoken(age_s)} ago",
        "Baseline": bearing["baseline"]["text"],
        "Trend": _trend(bearing["trend"], window["health_db"], bearing["progress"]),
        "Velocity": describe_velocity(window.get("velocity_mm_s"), window.get("iso_zone")),
        "Changed": "; ".join(bearing["trend"]["changes"] or window["changes"]),
        "Taught": "; ".join(f"{n['text']} (false alarm {n['id']})" for n in bearing["taught"]),
    }
    for label, text in rows.items():
        if text:
            say_wrapped(f"  {label:<9}", text)


def _trend(trend: dict[str, Any], window_db: float | None, progress: dict[str, Any] | None) -> str:
    from listenstick.messages import spoken

    health_db = window_db if trend["health_db"] is None else trend["health_db"]
    if health_db is None:
        return progress["text"] if progress else "none yet; it needs a baseline"
    text = f"{health_db:+.1f} dB over the baseline"
    slope, span_s = trend["slope_db_per_day"], trend["span_s"]
    if slope is None:
        return f"{text}; too early for a slope"
    if span_s < 86_400:  # a rate for a day would be a forecast
        return f"{text}; {slope * span_s / 86_400:+.1f} dB in the last {spoken(span_s)}"
    return f"{text}; {slope:+.2f} dB a day over the last {spoken(span_s)}"


def _print_event(event: dict[str, Any]) -> None:
    what = "The alarm ended." if event["kind"] == "cleared" else event["text"]
    if event["kind"] in ("raised", "changed"):
        what = ", ".join(filter(None, (_headline(event), event.get("urgency"))))
    by = f" ({event['by']})" if event["by"] else ""
    say_wrapped(f"  {event['id']:>5}  {event['time']}  ", f"{event['bearing']}: {what}{by}")


def _print_instrument(instrument: dict[str, Any]) -> None:
    from listenstick.messages import spoken

    rows = [("Problem", problem) for problem in instrument["problems"]]
    if instrument["replay"]:
        rows.append(("Replay", "all this is of recordings, and not of the machine now"))
    if instrument["running"]:
        verdict = "OK" if instrument["ok"] else "NOT OK, since a bearing's state is not known"
        say(f"The monitor: {verdict}, running for {spoken(instrument['uptime_s'])}")
        for array in instrument["arrays"]:
            state = "hears" if array["hearing"] else "does not hear"
            losses = f"{array['dropped_s']:g} s dropped, {array['gaps']} overruns"
            rows.append(("Array", f"{array['name']} {state}; {losses}"))
        rows.append(("Model", instrument["model"]))
    else:
        say("The monitor: NOT MONITORING")
    rows.append(("History", f"{(instrument['history_bytes'] or 0) / 1e6:.1f} MB"))
    if not instrument["clock_set"]:
        rows.append(("Clock", "no time server has set it, so times may be wrong"))
    for label, text in rows:
        say_wrapped(f"  {label:<9}", text)


def _headline(record: dict[str, Any]) -> str:
    shaken = record["state"] in ("warning", "damage") and record.get("iso_zone") in ("C", "D")
    named = ", ".join((*record["faults"], *record.get("conditions", ()), *["velocity"] * shaken))
    return f"{record['state'].upper()}{named and f' ({named})'}"
