"""The service's user, folders, udev rule, systemd unit and mDNS announcement."""

import errno
import glob
import os
import re
import shlex
import socket
import stat
import subprocess
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from listenstick.config import Config
from listenstick.config.outputs import ip_address
from listenstick.errors import InputError, ListenstickError
from listenstick.hardware.errors import require_linux
from listenstick.hardware.respeaker import PRODUCT, VENDOR
from listenstick.monitor.folder import SYSTEM_CONFIG, SYSTEM_FOLDER
from listenstick.storing import read_whole, write_whole

USER = "listenstick"
UNIT = Path("/etc/systemd/system/listenstick.service")
RULE = Path("/etc/udev/rules.d/70-listenstick.rules")
USERS = Path("/etc/sysusers.d/listenstick.conf")
FOLDERS = Path("/etc/tmpfiles.d/listenstick.conf")
ANNOUNCEMENT = Path("/etc/avahi/services/listenstick.service")
BOOT_CONFIG = Path("/boot/firmware/config.txt")
STRICT_GPIO = "dtparam=strict_gpiod"
SECRET_MODE = 0o640
_ENABLED = UNIT.parent / "multi-user.target.wants" / UNIT.name
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp
# A new folder in these can hold what root will run.
_SYSTEMS = ("/bin", "/boot", "/etc", "/lib", "/lib64", "/run", "/sbin", "/usr", "/var/spool")
_HEADER = "Written by `listenstick setup`, which replaces it."
_REMEDIES = {
    errno.EROFS: "remount it for writing, or replace the card if it turned read-only by itself",
    errno.ENOSPC: "make room on the disk",
}

_RULE = f"""\
SUBSYSTEM=="usb", ATTR{{idVendor}}=="{VENDOR:04x}", ATTR{{idProduct}}=="{PRODUCT:04x}", \
MODE="0660", GROUP="plugdev"
# Keep a desktop's sound server off the array.
SUBSYSTEM=="sound", ATTRS{{idVendor}}=="{VENDOR:04x}", ATTRS{{idProduct}}=="{PRODUCT:04x}", \
ENV{{PULSE_IGNORE}}="1", ENV{{ACP_IGNORE}}="1"
"""

_USERS = f"""\
u {USER} - "Bearing monitor" {SYSTEM_FOLDER}
m {USER} audio
m {USER} plugdev
m {USER} gpio
"""

_UNIT = """\
# Put changes in a drop-in: sudo systemctl edit listenstick
[Unit]
Description=listenstick bearing monitor
# Once the package is removed, the service is passed over and not restarted for ever.
ConditionFileIsExecutable={program}
# DeviceAllow= knows ALSA's devices only once its module is loaded.
Wants=modprobe@snd_usb_audio.service
After=modprobe@snd_usb_audio.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
# The ring and the pins keep what a killed process left on them.
ExecStopPost=-{command} --off
Restart=always
RestartSec=5
WatchdogSec=30

User={user}
UMask=0007
StateDirectory=listenstick
StateDirectoryMode=2770
ReadWritePaths={writable}
# lgpio makes a pipe in the working folder.
RuntimeDirectory=listenstick
WorkingDirectory=/run/listenstick
Environment=GPIOZERO_PIN_FACTORY=lgpio
# An upload waits in a temporary file, and /tmp may be in memory.
Environment=TMPDIR=/var/tmp

DevicePolicy=closed
DeviceAllow=char-usb_device rw
DeviceAllow=char-alsa rw
DeviceAllow=char-gpiochip rw
# For Modbus on port 502.
CapabilityBoundingSet=CAP_NET_BIND_SERVICE
AmbientCapabilities=CAP_NET_BIND_SERVICE
# libusb learns of a replugged array over netlink.
RestrictAddressFamilies=AF_UNIX AF_NETLINK AF_INET AF_INET6
# With no CAP_SYS_TIME, the last two can only ask whether the clock is set.
SystemCallFilter=@system-service adjtimex clock_adjtime
SystemCallErrorNumber=EPERM
SystemCallArchitectures=native
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectProc=invisible
ProtectHostname=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes

[Install]
WantedBy=multi-user.target
"""

_ANNOUNCEMENT = """\
<?xml version="1.0" standalone="no"?>
<!DOCTYPE service-group SYSTEM "avahi-service.dtd">
<!-- {header} -->
<service-group>
  <name replace-wildcards="yes">listenstick on %h</name>
  <service protocol="{protocol}">
    <type>_http._tcp</type>
    <port>{port}</port>
    <txt-record>path=/</txt-record>
  </service>
</service-group>
"""


def has_login(config: Config) -> bool:
    """Whether the page may change the config."""
    return bool(config.page and config.page.password_hash)


def holds_secrets(config: Config) -> bool:
    return has_login(config) or bool(config.notify or (config.mqtt and config.mqtt.password))


class Installation:
    """This computer, or the tree of another. Paths are as the service will see them."""

    def __init__(self, root: Path, config_file: Path | None, program: Path | None) -> None:
        self._root = root.resolve()
        self.is_this_computer = self._root == Path("/")
        if self.is_this_computer or os.name != "posix":
            require_linux("setup")
        self.config_file = self.seen(config_file or SYSTEM_CONFIG)
        self._program = _absolute(program or Path(sysconfig.get_path("scripts"), "listenstick"))
        if set(str(self._program)) & set("\"'\\$"):
            raise InputError(
                f"systemd runs no program with a quote, \\ or $ in its path, as {self._program} "
                "has; install listenstick's package"
            )
        _check_visible(self.config_file, f"keep it in {SYSTEM_CONFIG.parent}")
        for path in (UNIT, self.config_file):  # before any question is asked
            _check_disk(self.under_root(path.parent))
        if self.is_this_computer:
            if not os.access(UNIT.parent, os.W_OK):
                raise InputError(
                    f"setup must write in {UNIT.parent}; run it with sudo, or give --root DIR"
                )
            _check_visible(self._program, "install listenstick's package")

    def under_root(self, path: Path) -> Path:
        return self._root / path.relative_to(path.anchor)

    def installed_config(self) -> Path | None:
        """The config that the installed unit names, if there is one."""
        try:
            unit = self.under_root(UNIT).read_text()
        except FileNotFoundError:
            return None
        if not (found := re.search(r'^ExecStart=".*" monitor "(.*)"$', unit, re.MULTILINE)):
            return None
        return Path(re.sub(r"\\(.)|([%$])\2", r"\1\2", found[1]))

    def host_name(self) -> str | None:
        """As mDNS announces it, before `.local`. None if that system has none yet."""
        if self.is_this_computer:
            lines = [socket.gethostname()]
        else:
            try:
                lines = self.under_root(Path("/etc/hostname")).read_text().splitlines()
            except (OSError, UnicodeDecodeError):
                return None
        names = (line.strip().partition(".")[0] for line in lines)
        return next((name for name in names if re.fullmatch(r"[\w-]{1,63}", name, re.ASCII)), None)

    @property
    def owns_config_folder(self) -> bool:
        """Any other folder may hold other things, so its mode is not for `setup` to change."""
        return self.config_file.parent == SYSTEM_CONFIG.parent

    def named_in(self, config: Config) -> list[Path]:
        """The files that the service must read: model, baselines, certificates and password."""
        return [self.seen(path) for path in config.named_files()]

    def files(self, config: Config) -> dict[Path, str | None]:
        """Each with its text, or with None if it must not be there."""
        state = self.seen(config.state_dir or SYSTEM_FOLDER)
        _check_visible(state, "leave state_dir out of the config")
        self._check_state(state, config)
        for path in self.named_in(config):
            for each in (path, self.seen(Path(os.path.realpath(self.under_root(path))))):
                _check_visible(each, f"move it to {SYSTEM_CONFIG.parent}")
        arguments = f"monitor {_quoted(self.config_file).replace('$', '$$')}"
        writable = [state, self.config_file.parent] if has_login(config) else [state]
        unit = _UNIT.format(
            command=f"{_quoted(self._program)} {arguments}",
            program=str(self._program).replace("%", "%%"),
            user=USER,
            writable=" ".join(map(_quoted, writable)),
        )
        texts = {UNIT: unit, RULE: _RULE, USERS: _USERS, FOLDERS: self._folders(config, state)}
        headed = {path: f"# {_HEADER}\n{text}" for path, text in texts.items()}
        return {**headed, ANNOUNCEMENT: _announcement(config)}

    def make_folders(self) -> None:
        with writing():
            for path in (_ENABLED, RULE, USERS, FOLDERS):
                self.under_root(path.parent).mkdir(parents=True, exist_ok=True)
            self.under_root(SYSTEM_CONFIG.parent).mkdir(0o750, exist_ok=True)
            self.under_root(self.config_file.parent).mkdir(parents=True, exist_ok=True)

    def write(self, files: dict[Path, str | None], say: Callable[[str], None]) -> None:
        for inside, text in files.items():
            path = self.under_root(inside)
            if text is not None:
                with writing():
                    path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, text.encode(), mode=0o644)  # Avahi does not read as root
                say(f"Wrote {path}")
            elif os.path.lexists(path):
                with writing():
                    path.unlink()
                say(f"Removed {path}")

    def enable(self) -> None:
        """For the next boot."""
        if not self.under_root(_ENABLED).is_symlink():
            with writing():
                self.under_root(_ENABLED).symlink_to(UNIT)

    def set_strict_gpio(self) -> bool:
        """Have the kernel let go of a dead process's outputs. False if that was set already."""
        path = self.under_root(BOOT_CONFIG)
        text = read_whole(
            path, most_bytes=2**20, kind="boot config", remedy="check that it is mounted"
        )
        section, is_set = b"[all]", False
        for line in (line.partition(b"#")[0].strip() for line in text.splitlines()):
            if line.startswith(b"["):
                section = line
            elif line.startswith(b"dtparam") and b"strict_gpiod" in line:
                if re.search(rb"strict_gpiod=(off|no?|false|0)\b", line):
                    is_set = False
                elif section == b"[all]":  # any other may be for another model
                    is_set = True
        if not is_set:
            added = f"\n[all]\n# Added by `listenstick setup`.\n{STRICT_GPIO}\n"
            write_whole(path, text + added.encode())
        return not is_set

    def set_owners(self) -> None:
        """Make the user and hand it its folders now, as the next boot would."""
        _run("systemd-sysusers", str(USERS))
        _run("systemd-tmpfiles", "--create", str(FOLDERS))

    def start(self, config: Config) -> None:
        self.set_owners()
        if fitter := os.environ.get("SUDO_USER"):
            _run("usermod", "--append", "--groups", f"{USER},audio,plugdev,gpio", "--", fitter)
        _run("udevadm", "control", "--reload")
        _run("udevadm", "trigger", "--settle", "--subsystem-match=usb", "--subsystem-match=sound")
        _run("systemctl", "daemon-reload")
        # Before the restart, which would trade a running monitor for one that cannot start.
        for path in (self.config_file, *self.named_in(config)):
            if _failure("runuser", "--user", USER, "--", "test", "-r", str(path)):
                name = shlex.quote(str(path))
                raise InputError(
                    f"the service was not started, since its user cannot read {path}; keep the "
                    f"file in {SYSTEM_CONFIG.parent}, run `sudo chgrp {USER} {name}` and "
                    f"`sudo chmod 640 {name}`, and run setup again"
                )
        _run("systemctl", "restart", UNIT.name)

    def seen(self, path: Path) -> Path:
        """A path that leads into the root from outside, as the system inside will see it."""
        path = _absolute(path)
        return "/" / path.relative_to(self._root) if path.is_relative_to(self._root) else path

    def _folders(self, config: Config, state: Path) -> str:
        # A config can hold a password, and a clip speech. A state folder that is there already
        # may be shared with other things, and keeps its owner.
        mode = 2770 if has_login(config) and self.owns_config_folder else 2750
        lines = f"d {SYSTEM_CONFIG.parent} {mode} root {USER}\n"
        lines += f"d {_quoted(state)} :2770 :{USER} :{USER}\n"
        if holds_secrets(config):  # it may have been written before there was such a group
            name = glob.escape(str(self.config_file))
            for pattern in (name, f"{name}.[1-9]*"):
                lines += f"z {_quoted(Path(pattern))} {SECRET_MODE:04o} - {USER}\n"
        return lines

    def _check_state(self, state: Path, config: Config) -> None:
        """A service that can write its config must not get root to hand it a system folder."""
        folder = self.under_root(SYSTEM_CONFIG.parent)
        was_open = folder.is_dir() and folder.stat().st_mode & stat.S_IWGRP
        if not (has_login(config) or was_open):
            return
        for each in (state, self.seen(Path(os.path.realpath(self.under_root(state))))):
            if any(map(each.is_relative_to, _SYSTEMS)) and SYSTEM_CONFIG.parent not in each.parents:
                raise InputError(
                    f"the page can change the config, so its state_dir may not be {each}, among "
                    "the system's own files; leave state_dir out, or choose a folder in /var/lib"
                )


def _announcement(config: Config) -> str | None:
    address = config.page and ip_address(config.page.listen)
    if not config.page or not address or address.is_loopback:
        return None
    protocol = f"ipv{address.version}"
    return _ANNOUNCEMENT.format(header=_HEADER, protocol=protocol, port=config.page.port)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _check_visible(path: Path, remedy: str) -> None:
    if any(path.is_relative_to(hidden) for hidden in _HIDDEN):
        raise InputError(
            f"the service sees no home or temporary folder, and would miss {path}; {remedy}"
        )


def _quoted(path: Path) -> str:
    if not str(path).isprintable():
        raise InputError(f"the path {path} holds a control character; rename it")
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _check_disk(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))  # noqa: PTH110
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        raise InputError(f"{nearest} is on a read-only disk; {_REMEDIES[errno.EROFS]}")


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "check --root, or use sudo")
        raise InputError(
            f"{error.filename}: cannot be made ({error.strerror}); {remedy}"
        ) from error


def _failure(*command: str) -> str:
    """Run it, and say what went wrong, if anything."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return str(error.strerror)
    return (done.stderr.strip() or f"status {done.returncode}") if done.returncode else ""


def _run(*command: str) -> None:
    if failure := _failure(*command):
        raise ListenstickError(
            f"the files are written, but `{shlex.join(command)}` failed ({failure}); "
            "see `journalctl -u listenstick`, and run setup again"
        )
