"""The plant's page, served by the real command."""

import io
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import soundfile

from encoding import encode
from listenstick_lab.route import uploads
from phones import Client, each, fill, phone, submit, tap
from receivers import webhook
from servers import accepts, free_port, until

NAMES = ("<b>Pump</b>", "=SUM(A1)", "../x", "#recycle")
END = {"machine": "fan", "bearing": "end"}


@contextmanager
def started(program, *words):
    command = [Path(sys.executable).with_name(program), *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


class PlantClient(Client):
    def listed(self):
        """Once nothing waits to be examined."""

        def settled():
            records = self.get("list.json").json()
            waiting = re.search("being examined|not answered yet", self.get("").text)
            return not waiting and records == self.get("list.json").json() and [records]

        return {f"{each['machine']}/{each['bearing']}": each for each in until(settled)[0]}

    def states(self):
        return {name: record["state"] for name, record in self.listed().items()}

    def upload(self, content, name="take.m4a", **point):
        return self.post("upload", (name, content), **(point or END))


@contextmanager
def serving(plant, *flags, password=None):
    words = "route", plant.folder, "--serve", "--port", free_port(), "--jobs", 1, *flags
    with started("listenstick-lab", *words) as process:
        client = PlantClient(process.stdout.readline().split()[-1])
        client.said = process.stdout.readline().removeprefix("Password: ").strip()
        client.password, client.process = password or client.said, process
        client.do("login", password=client.password)
        yield client


@pytest.fixture
def m4a(plant, tmp_path):
    def make(fault_db=None, seed=20, **options):
        x, rate_hz = soundfile.read(plant.record(tmp_path / "raw.wav", fault_db, seed=seed))
        path = tmp_path / f"Voice {seed}.m4a"
        return encode(path, "ipod", "aac", 10 * x, rate_hz=rate_hz, kbit_s=64, **options)

    return make


@pytest.fixture(scope="module")
def browser(lacking):
    with phone(lacking) as opened:
        yield opened


def log_in(browser, client):
    browser.get(f"{client.url}login")
    fill(browser, "form", password=client.password)
    submit(browser, "section form")


def rows(browser):
    links = each(browser, ".work > li a")
    return dict(zip(links, each(browser, ".work .badge"), strict=True))


def agree(plant, client, status=0):
    page, command = client.listed(), plant.points(status=status)
    for record in (*page.values(), *command.values()):
        record["file"] = record["file"] and Path(record["file"]).name
    assert (page, [*page]) == (command, [*command])


def files(plant):
    return {path: path.read_bytes() for path in plant.folder.glob("[!.]*/**/*") if path.is_file()}


def test_recordings_and_three_monitors_one_of_which_is_killed(plant, browser, tmp_path):
    plant.add("fan/end", [None, None])
    with ExitStack() as stack:
        monitors = {}
        for name, fault_db in {"sound": None, "faulty": 6, "other": None}.items():
            pieces = [
                soundfile.read(plant.record(tmp_path / "raw.wav", fault_db, seed=n))[0]
                for n in range(5)
            ]
            soundfile.write(take := tmp_path / f"{name}.wav", np.hstack(pieces), 16_000)
            config = tmp_path / f"{name}.toml"
            config.write_text(
                f'machine = "{name}"\nstate_dir = "{name}"\n'
                f"[page]\nport = {(port := free_port())}\n"
                "[alarm]\nwarning_after_s = 3\ndamage_after_s = 3\n"
                '[[bearing]]\nname = "end"\nrpm = 1800\ndesignation = 6205\n'
            )
            words = "monitor", config, "--real-time", "--replay", *[take] * 20
            monitors[name] = stack.enter_context(started("listenstick", *words))
            (plant.folder / name).mkdir()
            (plant.folder / name / "machine.toml").write_text(f'device = "http://127.0.0.1:{port}"')
            until(lambda port=port: accepts(port))
        client = stack.enter_context(serving(plant))
        browser.get(client.url)
        wanted = {"faulty, end": "DAMAGE"} | {f"{m}, end": "OK" for m in ("fan", "other", "sound")}
        until(lambda: rows(browser) == wanted)
        assert each(browser, ".work .tag").count("replay") == 3

        for name in ("sound", "faulty"):
            monitors[name].kill()
        until(lambda: each(browser, ".work .tag").count("no answer") == 2)
        assert rows(browser) == wanted | {"sound, end": "UNKNOWN"}
        assert {n: each["state"] for n, each in plant.points(status=1).items()} == client.states()

        tap(browser, ".work a", "other")
        assert until(lambda: each(browser, ".rate text"))[1] == "BPFO"
        browser.back()
        until(lambda: rows(browser))
        client.process.kill()
        browser.execute_script("const real = Date.now; Date.now = () => real() + 60000")
        assert "No word" in until(lambda: each(browser, "#contact:not([hidden])"))[0]
        colours = each(browser, "body *", "getComputedStyle(node).backgroundColor")
        assert "rgb(31, 112, 68)" not in colours


def test_a_round_with_a_phone(plant, browser, m4a, tmp_path):
    plant.add("fan/end", [None, None], last=3)
    plant.add("mill/end", [None, None], last=4)
    plant.add("done/end", [None, None])
    with webhook() as hook, ExitStack() as stack:
        (tmp_path / "c.toml").write_text(f"[notify]\nurls = [{json.dumps(hook.url)}]")
        client = stack.enter_context(serving(plant, "--config", tmp_path / "c.toml"))
        client.listed()
        log_in(browser, client)
        browser.get_log("browser")
        tap(browser, "nav a", "Walk")
        assert (each(browser, "h1"), each(browser, "li")) == (["fan, end"], ["mill, end"])

        silence = encode(tmp_path / "pocket.m4a", "ipod", "aac", np.zeros(96_000))
        fill(browser, "#next", file=silence)
        submit(browser, "#next form")
        assert each(browser, "#sent h2") == ["Record again"]
        assert "silence" in each(browser, "#sent")[0]
        fill(browser, "#sent", file=m4a(6))
        submit(browser, "#sent form")
        assert each(browser, "#sent h2, #sent a") == ["This recording: DAMAGE", "Next: mill, end"]
        until(lambda: each(browser, ".players button"))
        assert each(browser, ".family")[0].startswith("inner race")
        assert client.listed()["fan/end"]["visits"][-1]["recording"].startswith(str(date.today()))
        agree(plant, client)
        assert "fan, end: damage" in until(lambda: hook.received)[0]

        tap(browser, "a", "Work order")
        until(lambda: each(browser, ".envelope .mark"))
        assert "Date and signature" in each(browser, ".blanks")[0]
        assert "samples" not in browser.page_source.partition('"sound":')[2][:20]
        browser.back()
        tap(browser, "#mark summary")
        browser.execute_script("window.confirm = () => true")
        submit(browser, "#mark form")
        assert "The bearing was replaced" in each(browser, ".reason")[0]
        agree(plant, client)
        assert not [said for said in browser.get_log("browser") if "409" not in said["message"]]
        assert len(hook.received) == 1


def test_names_stay_text_in_pages_spreadsheets_and_folders(plant, browser, m4a, tmp_path):
    plant.folder.mkdir()
    with serving(plant) as client:
        log_in(browser, client)
        for name in NAMES:
            browser.get(f"{client.url}add")
            fill(browser, "section", machine=name, point=name, rpm="1800", bearing="6205")
            submit(browser, "section form")
            take = m4a(6, seed=len(name) + ord(name[0])).read_bytes()
            answer = client.upload(take, f"{name}.m4a", machine=name, bearing=name)
            assert answer.json()["state"] == "damage"
            for page in ("point", "order"):
                browser.get(client.url + answer.json()["go"].replace("point", page, 1))
                assert f"{name}, {name}" in each(browser, "h1, h2")[0]
                assert "Pump" not in each(browser, "b")
        browser.get(client.url)
        assert {*rows(browser)} == {f"{name}, {name}" for name in NAMES}
        assert (
            client.post("add", machine=NAMES[0], point=NAMES[0], rpm="1800", bearing="6205").json()[
                "field"
            ]
            == "point"
        )
        assert client.post("add", machine="new", point="end", rpm="fast").json()["field"] == "rpm"
        assert (
            client.post("add", machine="new", point="end", bearing="what").json()["field"]
            == "bearing"
        )
        assert client.post("add", machine="new", device="no address").json()["field"] == "device"
        agree(plant, client)
    assert (
        sorted(len(path.relative_to(plant.folder).parts) for path in files(plant))
        == [2] * 4 + [3] * 4
    )
    assert not [*tmp_path.glob("x*")]
    plant.route("--csv", "list.csv")
    assert "'=SUM(A1),'=SUM(A1)," in Path("list.csv").read_text("utf-8-sig")


def test_bad_uploads_replace_nothing_and_two_at_once_are_both_kept(plant, m4a, browser, tmp_path):
    plant.add("fan/end", [None, None], last=4)
    whole, streamed = m4a().read_bytes(), m4a(movflags="faststart").read_bytes()
    old = plant.folder / f"fan/end/{plant.day(4)}.wav"
    soundfile.write(long := io.BytesIO(), np.zeros(8000 * 601), 8000, format="FLAC")
    with serving(plant) as client:
        before, listed = files(plant), client.listed()
        for name, content, cause in (
            ("a.m4a", whole[: len(whole) // 2], "never finished"),
            ("a.m4a", streamed[: len(streamed) // 2], "cut short"),
            ("a.wav", old.read_bytes()[:100_000], "cut short"),
            ("a.m4a", b"", "is empty"),
            ("a.jpg", b"\xff\xd8\xff\xe0" + bytes(5000), "is not sound"),
            ("machine.toml", b'machine = "other"', "is not sound"),
            ("a.flac", long.getvalue(), "over 10 minutes"),
        ):
            answer = client.upload(content, name)
            assert (answer.status_code, answer.json()["field"]) == (400, "file")
            assert cause in answer.json()["error"]
            assert ".upload" not in answer.text
        log_in(browser, client)
        browser.get(f"{client.url}walk")
        with (large := tmp_path / "large.wav").open("wb") as file:
            file.truncate(uploads.MOST_BYTES + 1)
        fill(browser, "#next", file=large)
        tap(browser, "#next button")
        assert "over 100 MB" in until(lambda: each(browser, ".error"))[0]
        assert (files(plant), client.listed()) == (before, listed)

        with ThreadPoolExecutor() as pool:
            answers = [*pool.map(client.upload, [whole] * 2 + [streamed])]
        assert [answer.json()["state"] for answer in answers] == ["ok"] * 3
        added = [content for path, content in files(plant).items() if path not in before]
        assert sorted(added) == sorted([whole, whole, streamed])
        agree(plant, client)


def test_an_old_file_that_is_sent_by_mistake_ends_no_alarm(plant):
    plant.add("fan/end", [None, None, -11], last=4)
    with serving(plant) as client:
        assert client.states() == {"fan/end": "warning"}
        old = plant.folder / f"fan/end/{plant.day(2)}.wav"
        assert f"as {old.name}" in client.upload(old.read_bytes()).json()["question"]
        answer = client.upload(old.read_bytes(), "New Recording.wav", sure="yes", **END).json()
        assert "Record again" in client.get(answer["go"]).text
        assert client.states() == {"fan/end": "warning"}
        assert "fan, end" in client.get("walk").text


def test_another_points_take_is_asked_about_and_the_viewer_shows_what_was_sent(plant, m4a):
    plant.add("fan/end", [])
    plant.add("fan/other", [])
    faulty, sound = m4a(6, seed=1).read_bytes(), m4a(seed=2).read_bytes()
    with serving(plant) as client:
        client.upload(faulty)
        answer = client.upload(sound).json()
        page = client.get(answer["go"]).text
        record = json.loads(re.search(r'json">(.*?)</script>', page)[1])
        assert (answer["state"], record["takes"][record["shown"]]["families"]) == ("ok", [])
        before = files(plant)
        assert (
            "fan, end has"
            in client.upload(sound, machine="fan", bearing="other").json()["question"]
        )
        assert files(plant) == before
        assert client.states() == {"fan/end": "damage", "fan/other": "unknown"}


def test_a_points_charts_follow_its_verdict(plant, browser):
    plant.add("fan/end", [None], last=4)
    with serving(plant) as client:
        client.listed()
        browser.get(f"{client.url}point?machine=fan&bearing=end")
        assert str(plant.day(4)) in each(browser, ".named")[0]
        plant.record(f"fan/end/{plant.day(5)}.wav", 6)
        until(lambda: each(browser, ".state") == ["DAMAGE"] and each(browser, ".envelope .mark"))


def test_without_the_login_it_only_shows_and_the_password_lasts(plant, m4a):
    plant.add("fan/end", [None, 0])
    with serving(plant) as client:
        before, take = files(plant), f"{plant.day(5)}.wav"
        client.listed()
        stranger = Client(client.url)
        for path, fields in {
            "upload": {},
            "mark": {"kind": "false", "sure": "yes"},
            "add": {},
        }.items():
            assert stranger.post(path, ("a.wav", b"RIFF"), **END, **fields).status_code == 401
        assert stranger.get("sound", take=take, **END).status_code == 401
        for path in ("", "list.json", "point", "order"):
            text = stranger.get(path, **END).text
            assert "inner" in text
            assert not re.search(
                rf'"samples"|sound\?machine|{re.escape(str(plant.folder.parent))}', text
            )
        assert client.get("sound", take=take, **END).json()["samples"]
        assert client.get("sound", take="../machine.toml", **END).status_code == 400
        assert not accepts(int(client.url.split(":")[-1].strip("/")), "127.0.0.2")
        assert files(plant) == before

        # It follows the folder, which is its only store.
        shutil.copytree(plant.folder / "fan", plant.folder / "mill")
        until(lambda: client.states() == {"fan/end": "damage", "mill/end": "damage"})
        (plant.folder / "mill/end" / take).unlink()
        until(lambda: client.states() == {"fan/end": "damage", "mill/end": "ok"})
    assert client.password not in "".join(p.read_text() for p in plant.folder.glob(".*password"))
    with serving(plant, password=client.password) as again:
        assert again.said.startswith("as before")
    with serving(plant, "--new-password") as renewed:
        assert renewed.post("login", password=client.password).status_code == 400
