import json

import pytest
from typer.testing import CliRunner

from listenstick.cli import app


def run(*args):
    return CliRunner().invoke(app, ["bearing", *args], catch_exceptions=False)


def test_a_published_bearing_with_hertz():
    record = json.loads(run("6205-2RS", "--rpm", "1797", "--json").stdout)
    assert (record["bore_mm"], record["outside_mm"], record["type"]) == (25, 52, "deep_groove")
    assert record["estimated"] is False
    hertz = [record[f"{name}_hz"] for name in ("bpfo", "bpfi", "bsf", "ftf")]
    assert hertz == pytest.approx([107.36, 162.19, 70.58, 11.93], abs=0.03)  # as CWRU lists them


def test_an_estimate_says_so_and_gives_its_range():
    record = json.loads(run("NU", "216", "ECP", "--json").stdout)
    low, high = record["bpfo_range"]
    assert record["estimated"] is True
    assert low < record["bpfo"] < high
    text = run("NU 216 ECP", "--rpm", "600").stdout
    assert "80x140x26 mm" in text
    assert "estimated" in text
    assert f"{10 * low:.1f} to {10 * high:.1f}" in text


def test_the_users_own_bearing_in_an_idler(tmp_path):
    (tmp_path / "own.csv").write_text("designation,bpfo,bpfi,bsf,ftf\nX1,3.05,4.95,1.99,0.381")
    (tmp_path / "c.toml").write_text('bearing_table = "own.csv"')
    flags = ("x1", "--config", str(tmp_path / "c.toml"), "--outer-ring-turns")
    record = json.loads(run(*flags, "--json").stdout)
    assert (record["bpfo_range"], record["ftf"], record["type"]) == ([3.05, 3.05], 0.619, None)
    assert "line 2 of own.csv" in run(*flags).stdout


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (("62050",), "nearest are 6205"),
        (("6205", "--rpm", "0"), "turns per minute"),
        (("6205", "--rpm", "600-1800"), "one speed"),
    ],
)
def test_refusals(args, says):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (1, "")
    assert says in result.stderr
