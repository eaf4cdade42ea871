"""Files that a release stored still open, and its JSON keeps its keys.

Only documented commands are used, so that these tests hold whatever lies behind them.
"""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick_lab.cli import app as lab

MACHINE = ("--rpm", "1800", "--bearing", "6205")
ARRAY = ("array.flac", "--array", "respeaker")
OK, INNER, OUTER = ("ok", []), ("damage", ["inner"]), ("damage", ["outer"])

# A shape is a type, a dict of shapes, a list of one shape, or a tuple of a shape and None.
NUMBER = int | float
LINE = {"fault": str, "harmonic": int, "expected_hz": NUMBER, "found_hz": NUMBER, "db": NUMBER}
DIRECTION = {
    "azimuth_deg": NUMBER,
    "elevation_deg": NUMBER,
    "uncertainty_deg": NUMBER,
    "array": str,
}
VERDICT = {
    "bearing": str,
    "state": str,
    "reason": str,
    "advice": str,
    "faults": [str],
    "rpm": (NUMBER, None),
    "lines": [LINE],
    "scores": dict,
    "impacts_hz": (NUMBER, None),
    "suggests": (str, None),
    "direction": (DIRECTION, None),
    "position_m": ([NUMBER], None),
    "health_db": (NUMBER, None),
    "changes": [str],
}
ORIGIN = {"file": str, "machine": (str, None)}
READ = {"channel": str, "rate_hz": NUMBER, "length_s": NUMBER, "notes": [str]}
LASTING = VERDICT | {"acknowledged": bool, "latched": bool, "shelved": bool, "window": VERDICT}
TREND = {
    "health_db": (NUMBER, None),
    "slope_db_per_day": (NUMBER, None),
    "span_s": NUMBER,
    "changes": [str],
    "points": [list],
}
AGES = {"since": (str, None), "shelved_until": (str, None), "age_s": (NUMBER, None)}
EVENT = {
    "id": int,
    "time": str,
    "clock_set": bool,
    "kind": str,
    "bearing": str,
    "state": (str, None),
    "faults": [str],
    "text": str,
    "by": (str, None),
}
INSTRUMENT = {
    "running": bool,
    "replay": bool,
    "ok": bool,
    "problems": [str],
    "arrays": list,
    "dropped_s": NUMBER,
    "model": str,
    "history_bytes": (int, None),
    "storing": bool,
    "clock_set": bool,
    "uptime_s": NUMBER,
}
STATUS = {
    "machine": (str, None),
    "time": str,
    "bearings": [LASTING | AGES | {"trend": TREND}],
    "alarms": [EVENT],
    "instrument": INSTRUMENT,
}
SOURCE = {
    "file": str,
    "array": str,
    "kind": str,
    "bearing": (str, None),
    "fault": (str, None),
    "azimuth_deg": NUMBER,
    "elevation_deg": NUMBER,
    "uncertainty_deg": NUMBER,
    "elevation_range_deg": [NUMBER],
    "share": (NUMBER, None),
    "position_m": ([NUMBER], None),
}


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    """A migration may rewrite what it opens."""
    copy = shutil.copytree(Path(__file__).parent, tmp_path / "frozen")
    (copy / "state").mkdir()
    (copy / "history.sqlite").rename(copy / "state" / "history.sqlite")
    monkeypatch.chdir(copy)


def run(*words):
    result = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.splitlines()]


def verdicts(records):
    return [(record["state"], record["faults"]) for record in records]


def assert_shape(value, shape, at="$"):
    """Every key of `shape` is there with its type. Further keys are allowed."""
    if isinstance(shape, tuple):
        if value is not None:
            assert_shape(value, shape[0], at)
    elif isinstance(shape, dict):
        for key, inner in shape.items():
            assert key in value, f"{at}.{key} is missing"
            assert_shape(value[key], inner, f"{at}.{key}")
    elif isinstance(shape, list):
        assert isinstance(value, list), at
        for item in value:
            assert_shape(item, shape[0], f"{at}[]")
    else:
        assert isinstance(value, shape), at
        assert isinstance(value, bool) == (shape is bool), at


@pytest.mark.parametrize(
    ("model", "machine", "expected"),
    [
        ("starter", MACHINE, {"healthy": OK, "inner": INNER, "outer": OUTER}),
        ("orders", MACHINE, {"healthy": OK, "inner": INNER, "outer": OUTER}),
        ("orders", MACHINE, {"whine": ("warning", ["whine"])}),
        ("texture", (), {"healthy": OK, "inner": INNER, "outer": OUTER, "whine": ("unknown", [])}),
        ("paper-a", (), {"healthy": OK, "whine": ("damage", ["whine"])}),
        ("paper-b", (), {"healthy": OK, "inner": INNER, "outer": OUTER}),
    ],
    ids=["starter", "orders", "orders-own-label", "texture", "paper-a", "paper-b"],
)
def test_a_model_gives_its_verdicts(model, machine, expected):
    files = [f"{sound}.flac" for sound in expected]
    records = run("diagnose", *files, "--model", f"{model}.onnx", *machine)
    assert dict(zip(expected, verdicts(records), strict=True)) == expected


def test_the_baseline_tells_a_departure_without_speed_or_bearing():
    same, changed = run("diagnose", "healthy.flac", "whine.flac", "--baseline", "baseline.json")
    assert verdicts([same, changed]) == [OK, ("warning", [])]
    assert (same["health_db"], changed["health_db"]) == pytest.approx((0, 9.6), abs=1.5)
    assert (bool(same["changes"]), bool(changed["changes"])) == (False, True)


def test_the_second_format_of_baseline_opens_as_self_learned():
    (beside,) = run("diagnose", *ARRAY, *MACHINE, "--baseline", "baseline-2.json")
    assert verdicts([beside]) == [OUTER]
    (same,) = run(
        "diagnose", "array-healthy.flac", *ARRAY[1:], *MACHINE, "--baseline", "baseline-2.json"
    )
    assert (verdicts([same]), same["health_db"]) == ([OK], pytest.approx(0, abs=1.5))
    # It was learned by a monitor, so with no speed to confirm it earns no green.
    (blind,) = run("diagnose", "array-healthy.flac", *ARRAY[1:], "--baseline", "baseline-2.json")
    assert blind["state"] == "unknown"


def test_the_third_format_of_baseline_knows_its_lines_and_names_a_new_faint_fault():
    files = ("rolling.flac", "faint.flac")
    same, changed = run("diagnose", *files, *MACHINE, "--baseline", "baseline-3.json")
    assert verdicts([same, changed]) == [OK, ("warning", ["inner"])]
    assert (same["health_db"], same["changes"]) == (pytest.approx(0, abs=1.5), [])


def test_the_config_gives_its_bearings_and_baseline():
    records = run("diagnose", "healthy.flac", "--config", "config.toml", "--array", "housing")
    assert [record["bearing"] for record in records] == ["drive end", "fan end", "idler"]
    assert verdicts(records) == [OK] * 3
    for record in records:
        assert record["machine"] == "Extract fan 3"
        assert record["rpm"] == pytest.approx(1800, rel=0.01)
        assert record["health_db"] == pytest.approx(0, abs=1.5)


def test_the_config_gives_its_model():
    drive_end, *_ = run("diagnose", "whine.flac", "--config", "config.toml", "--array", "housing")
    assert drive_end["faults"] == ["whine"]


@pytest.mark.parametrize(
    ("config", "array"), [("config.toml", "axial"), ("config-other-forms.toml", "respeaker")]
)
def test_a_config_gives_its_directions(config, array):
    records = run("diagnose", "array.flac", "--config", config, "--array", array)
    assert verdicts(records[:2]) == [OUTER, OK]
    assert records[0]["direction"]["azimuth_deg"] == pytest.approx(60, abs=10)


def test_the_config_gives_its_alarm_times():
    # Without the outputs, which a replay would start.
    Path("quiet.toml").write_text(Path("config.toml").read_text().partition("[mqtt]")[0])
    records = run("monitor", "quiet.toml", "--array", "housing", "--replay", *["outer.flac"] * 6)
    states = [record["state"] for record in records if record["bearing"] == "drive end"]
    # Each file is shorter than a window, and so counts as a snapshot of 5 s.
    assert states == ["unknown"] * 2 + ["warning"] + ["damage"] * 3


def test_the_history_holds_its_alarm_and_events():
    (status,) = run("status", "--config", "config.toml")
    (bearing,) = status["bearings"]
    assert (status["machine"], bearing["bearing"]) == ("Extract fan 3", "drive end")
    assert verdicts([bearing]) == [OUTER]
    assert (bearing["acknowledged"], bearing["since"]) == (True, "2026-12-31T19:13:33Z")
    assert [line["found_hz"] for line in bearing["lines"][:2]] == [107.17, 214.5]
    assert [(e["id"], e["time"], e["kind"], e["state"], e["by"]) for e in status["alarms"]] == [
        (4, "2026-12-31T19:13:18Z", "raised", "warning", None),
        (5, "2026-12-31T19:13:33Z", "raised", "damage", None),
        (7, "2026-12-31T19:13:42Z", "acknowledged", "damage", "early shift"),
    ]
    assert "New bearing ordered" in status["alarms"][-1]["text"]  # the operator's own note


def test_the_history_holds_the_clip_of_its_alarm():
    result = CliRunner().invoke(
        lab, ["report", "state/history.sqlite", "--clips", "-o", "report.html"]
    )
    assert result.exit_code == 0, result.stderr
    page = Path("report.html").read_text("utf-8")
    (take,) = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["takes"]
    samples = np.frombuffer(base64.b64decode(take["sound"]["samples"]), "<i2")
    soundfile.write(clip := Path("clip.wav"), samples // 2, round(take["sound"]["rate_hz"]))
    assert soundfile.info(clip).duration == pytest.approx(3)
    assert verdicts(run("diagnose", clip.name, "--model", "orders.onnx", *MACHINE)) == [OUTER]


def test_a_monitor_carries_the_history_on():
    Path("fan.toml").write_text('[[bearing]]\nname = "drive end"\nrpm = 1800\ndesignation = 6205')
    (record,) = run("monitor", "fan.toml", "--replay", "healthy.flac", "--state-dir", "state")
    assert verdicts([record, record["window"]]) == [OUTER, OK]
    assert record["acknowledged"]
    run("alarm", "replaced", "--state-dir", "state")
    (status,) = run("status", "--state-dir", "state")
    kinds = [event["kind"] for event in status["alarms"]]
    assert kinds[:3] == ["raised", "raised", "acknowledged"]
    assert "replaced" in kinds[3:]
    assert verdicts(status["bearings"]) == [("unknown", [])]


def test_the_keys_of_diagnose():
    (located,) = run("diagnose", *ARRAY, *MACHINE)
    (unnamed,) = run("diagnose", "outer.flac", "--rpm", "1800", "--baseline", "baseline.json")
    assert_shape([located, unnamed], [ORIGIN | VERDICT | READ])
    # An empty value would fit any shape.
    assert all(located[key] for key in ("faults", "rpm", "lines", "scores", "direction"))
    assert all(unnamed[key] for key in ("impacts_hz", "suggests", "health_db", "changes"))
    assert_shape(list(located["scores"].values()), [NUMBER])


def test_the_keys_of_monitor():
    (record,) = run("monitor", "--replay", *ARRAY, *MACHINE)
    assert_shape(record, ORIGIN | LASTING | {"time": NUMBER, "changed": bool})
    assert all(record["window"][key] for key in ("faults", "rpm", "lines", "scores", "direction"))


def test_the_keys_of_status_and_alarm():
    events = run("alarm", "shelve", "--for", "1h", "--state-dir", "state")
    (status,) = run("status", "--state-dir", "state")
    assert_shape(events, [EVENT])
    assert_shape(status, STATUS)
    assert [event["kind"] for event in events] == ["shelved"]
    assert all(status["bearings"][0][key] for key in ("lines", "since", "shelved_until"))


def test_the_keys_of_locate():
    fault, *_ = run("locate", *ARRAY, *MACHINE)
    sound, *_ = run("locate", *ARRAY)
    assert_shape([fault, sound], [SOURCE])
    assert (fault["kind"], fault["fault"], sound["kind"]) == ("fault", "outer", "sound")
    assert fault["azimuth_deg"] == pytest.approx(60, abs=10)
    assert 0 < sound["share"] <= 1
