"""Build the arm64 Debian packages on a workstation, as dist/SUITE/listenstick_*.deb.

A package is a virtual environment in /usr/lib/listenstick, on the system's own Python. It holds
a device's dependencies at the versions in pins/, with their bytecode.
"""

# Nothing is emulated. The libraries come as aarch64 wheels, the kernel and pyalsaaudio are cross-
# compiled against that release's headers, and its Python for x86 writes the bytecode. The unit,
# user and udev rule come from `setup`, so they are the same with or without the package.

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
import zipfile
from dataclasses import dataclass
from email.utils import parseaddr
from pathlib import Path, PurePosixPath
from string import Template

import licences

PROJECT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "listenstick")
PREFIX = PurePosixPath("/usr/lib/listenstick")
COMPILER = "aarch64-linux-gnu-gcc"
WITHOUT_WHEELS = ("pyalsaaudio",)
_TOOLS = "mmdebstrap gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
_UV = (sys.executable, "-m", "uv", "--quiet")
_LAUNCHER = f"""\
#!{PREFIX}/bin/python -I
from listenstick.cli import main

if __name__ == "__main__":
    main()
"""
_BUNDLED = """
The libraries in {site} keep their own licences,
which are in their .dist-info folders. requirements.txt, beside this file, lists them.
The folder licences has those of FFmpeg, x264, x265 and the other libraries that come inside
them, and says where their source is. Some are under the GPL.
"""
_DOCS = "usr/share/doc/listenstick"
# The project has no mailbox, and this domain is reserved for addresses that reach nobody.
_MAINTAINER, _EMAIL = "The listenstick maintainers", "maintainers@listenstick.invalid"


@dataclass(frozen=True)
class DebianSuite:
    """A release of Debian, and so of Raspberry Pi OS."""

    name: str
    number: int
    python_minor: int
    glibc: str

    @property
    def python(self) -> str:
        return f"3.{self.python_minor}"

    @property
    def site(self) -> PurePosixPath:
        return PREFIX / f"lib/python{self.python}/site-packages"

    @property
    def pin_file(self) -> Path:
        return PROJECT / f"packaging/pins/{self.name}.txt"

    @property
    def pins(self) -> list[str]:
        """Every dependency, as name==version."""
        return [line for line in self.pin_file.read_text().splitlines() if line[:1].isalnum()]

    @property
    def wheel_flags(self) -> list[str]:
        """With these, uv chooses wheels for a Pi in place of the workstation."""
        platform = f"aarch64-manylinux_{self.glibc.replace('.', '_')}"
        python = "--python", sys.executable, "--python-version", self.python
        return [*python, "--python-platform", platform, "--only-binary=:all:"]


SUITES = {
    "bookworm": DebianSuite("bookworm", 12, python_minor=11, glibc="2.36"),
    "trixie": DebianSuite("trixie", 13, python_minor=13, glibc="2.40"),
}


def build(suite: DebianSuite, *, built_s: int) -> Path:
    pins = suite.pins
    if resolve(suite, "--constraint", suite.pin_file) != pins:
        sys.exit(f"{suite.pin_file} does not match pyproject.toml; run `make pins`")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        tree = work / "tree"
        site = tree / suite.site.relative_to("/")
        _install_wheels(suite, [pin for pin in pins if not pin.startswith(WITHOUT_WHEELS)], site)
        # Trixie's notices serve for every suite, being the nearest in age to the wheels' libraries.
        notices = _unpacked(SUITES["trixie"], "arm64", *licences.DEBIAN_PACKAGES)
        licences.ship(site, notices, tree / _DOCS / "licences")
        _cross_compile(suite, [pin for pin in pins if pin.startswith(WITHOUT_WHEELS)], site, work)
        _compile_bytecode(suite, site)
        lay_out(suite, tree, pins, built_s=built_s)
        output = PROJECT / "dist" / suite.name
        output.mkdir(parents=True, exist_ok=True)
        # zstd unpacks several times as fast as xz on a Pi.
        run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", tree, work)
        (package,) = work.glob("*.deb")
        for earlier in output.glob("listenstick_*.deb"):  # so that this pattern names one file
            earlier.unlink()
        return Path(shutil.move(package, output))


def lay_out(suite: DebianSuite, tree: Path, pins: list[str], *, built_s: int) -> None:
    """All but the libraries: the environment, the command, the docs and dpkg's own files."""
    prefix, docs = tree / PREFIX.relative_to("/"), tree / _DOCS
    for folder in (prefix / "bin", docs, tree / "usr/bin"):
        folder.mkdir(parents=True, exist_ok=True)
    # lgpio comes from the system, since it has no wheel for every Python.
    (prefix / "pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = true\n")
    (prefix / "bin/python").symlink_to(f"../../../bin/python{suite.python}")
    (prefix / "bin/listenstick").write_text(_LAUNCHER)
    (prefix / "bin/listenstick").chmod(0o755)
    (tree / "usr/bin/listenstick").symlink_to("../lib/listenstick/bin/listenstick")

    shutil.copytree(PROJECT / "docs", docs / "docs")
    for name in ("README.md", "CHANGELOG.md"):
        shutil.copy(PROJECT / name, docs)
    (docs / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    licence = (PROJECT / "LICENSE").read_text()
    (docs / "copyright").write_text(licence + _BUNDLED.format(site=suite.site))

    size_kb = sum(-(-path.lstat().st_size // 1024) for path in tree.rglob("*"))
    release = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    # A later build of one release may hold later libraries, so it must count as an update.
    revision = time.strftime("%Y%m%d.%H%M%S", time.gmtime(built_s))
    maintainer = os.environ.get("DEBFULLNAME") or _MAINTAINER
    email = parseaddr(os.environ.get("DEBEMAIL", ""))[1] or _EMAIL  # it may have a name too
    control = shutil.copytree(PROJECT / "packaging/debian", tree / "DEBIAN") / "control"
    control.write_text(
        Template(control.read_text()).substitute(
            version=f"{release}-{revision}+deb{suite.number}",
            maintainer=f"{maintainer} <{email}>",
            size_kb=size_kb,
            python=suite.python,
            next_python=f"3.{suite.python_minor + 1}",
            glibc=suite.glibc,
            suite=suite.name.title(),
        )
    )
    # Whatever the builder's umask, the service's user must read it all and write none.
    run("chmod", "-R", "u=rwX,go=rX", tree)
    run("chmod", "755", *control.parent.glob("p*"))


def cross_flags(suite: DebianSuite) -> tuple[str, str]:
    """Flags to compile and to link against the suite's own headers and libraries."""
    root = _unpacked(suite, "arm64", "libc6-dev", "libpython3-dev", "libasound2-dev")
    include = root / "usr/include"
    folders = include / f"python{suite.python}", include / "aarch64-linux-gnu", include
    libraries = root / "usr/lib/aarch64-linux-gnu"
    return " ".join(f"-I{folder}" for folder in folders), f"--sysroot={root} -L{libraries}"


def run(*command: object, **variables: str) -> None:
    subprocess.run([str(word) for word in command], check=True, env=os.environ | variables)


def resolve(suite: DebianSuite, *flags: str | Path) -> list[str]:
    """The newest of a device's dependencies that these flags of uv allow, as name==version."""
    command = [*_UV, "pip", "compile", PROJECT / "pyproject.toml", "--extra=pi", *suite.wheel_flags]
    command += [f"--no-binary={name}" for name in WITHOUT_WHEELS]
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, "requirements.txt")
        run(*command, *flags, "--no-header", "--no-annotate", "--output-file", listed)
        return listed.read_text().split()


def _install_wheels(suite: DebianSuite, pins: list[str], site: Path) -> None:
    flags = "--no-deps", "--link-mode=copy", "--target", site, *suite.wheel_flags
    run(*_UV, "pip", "install", *flags, *pins)
    shutil.rmtree(site / "bin", ignore_errors=True)  # scripts that name the builder's Python
    (site / ".lock").unlink(missing_ok=True)


def _cross_compile(suite: DebianSuite, pins: list[str], site: Path, work: Path) -> None:
    """Add listenstick itself and these dependencies, each through its own build."""
    compiling, linking = cross_flags(suite)
    cross = {
        "CC": COMPILER,
        "LDSHARED": f"{COMPILER} -shared {linking}",
        "CFLAGS": f"-O2 -DNDEBUG {compiling}",
        "SETUPTOOLS_EXT_SUFFIX": f".cpython-3{suite.python_minor}-aarch64-linux-gnu.so",
    }
    wheels = work / "wheels"
    # By way of a source distribution, so that no Arm object is left in the checkout's build/.
    run(*_UV, "build", "--python", sys.executable, "--out-dir", wheels, PROJECT, **cross)
    # pip would cache these wheels as the workstation's own.
    run(
        *(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-cache-dir", "--use-pep517"),
        *("--no-deps", f"--no-binary={','.join(WITHOUT_WHEELS)}", "--wheel-dir", wheels, *pins),
        **cross,
    )
    for wheel in wheels.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    shutil.rmtree(site / "listenstick_lab")


def _compile_bytecode(suite: DebianSuite, site: Path) -> None:
    """The service cannot write it. The suite's Python makes it, built for this processor."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    root = _unpacked(suite, architecture, "python3")
    folders = [root / lib / sysconfig.get_config_var("MULTIARCH") for lib in ("lib", "usr/lib")]
    loader = next(file for folder in folders for file in folder.glob("ld-linux*"))
    run(
        *(loader, "--library-path", ":".join(map(str, folders))),
        *(root / f"usr/bin/python{suite.python}", "-I", "-m", "compileall", "-q", "-f"),
        *("-x", "/tests/", "--invalidation-mode=checked-hash", "-d", suite.site, site),
    )


def _unpacked(suite: DebianSuite, architecture: str, *packages: str) -> Path:
    """A cached folder with these Debian packages and all that they need, unpacked only."""
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    root = CACHE / f"{suite.name}-{architecture}-{digest}"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            partial = Path(folder, "root")
            run(
                *("mmdebstrap", "--quiet", "--mode=chrootless", "--variant=extract"),
                *(f"--arch={architecture}", f"--include={','.join(packages)}", suite.name, partial),
            )
            if not (partial / "lib").exists():
                (partial / "lib").symlink_to("usr/lib")
            partial.rename(root)
    return root


def chosen_suites(parser: argparse.ArgumentParser, names: list[str]) -> list[DebianSuite]:
    if unknown := set(names) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}; choose from {', '.join(SUITES)}")
    return [SUITES[name] for name in names or SUITES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all")
    suites = chosen_suites(parser, parser.parse_args().suites)
    if not all(map(shutil.which, ("mmdebstrap", "dpkg-deb", COMPILER))):
        sys.exit(f"first run: sudo apt install {_TOOLS}")
    built_s = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())
    for suite in suites:
        try:
            print(build(suite, built_s=built_s), flush=True)
        except subprocess.CalledProcessError:
            sys.exit(f"the package for {suite.name} was not built; the cause is above")


if __name__ == "__main__":
    main()
