"""The licences of the libraries that wheels bundle without them, taken from Debian's packages.

Each copyright file is Debian 13's, whose release of the library may be an older one. Debian has no
VMAF, so that file has only the holder and the licence's text.
"""

import re
import shutil
import sys
import tomllib
from pathlib import Path

BUNDLED = tomllib.loads(Path(__file__).with_name("bundled.toml").read_text())
DEBIAN_PACKAGES = ("base-files", *(library["debian"] for library in BUNDLED.values()))
_INDEX = """\
The wheels of PyAV and h5py hold these libraries. Each has a file here with its authors and its
licence, as Debian records them for its own release of that library. The licences that those
files cite from /usr/share/common-licenses are in the folder common-licenses.

x264 and x265 are under the GPL, version 2 or later, and FFmpeg is linked with them. Whoever
passes this package on must also provide their source, and that of the libraries under the LGPL.
The versions, patches and build scripts of PyAV's libraries are at
https://github.com/PyAV-Org/pyav-ffmpeg, and requirements.txt gives the version of PyAV (av).

FFmpeg {version} was configured with:
{options}

The source of each library:
"""


def ship(site: Path, debian: Path, folder: Path) -> None:
    """Fill the folder for the wheels in `site`, from a root with `DEBIAN_PACKAGES` unpacked."""
    (avutil,) = site.glob("av.libs/libavutil-*")
    binary = avutil.read_bytes()
    version = _string(rb"FFmpeg version (\w?\d[ -~]*)", binary)
    options = _string(rb"(--[ -~]*--enable-[ -~]*)", binary)
    files = [*site.glob("av.libs/*"), *site.glob("h5py.libs/libaec-*")]
    found = {re.split(r"[-.]", file.name)[0].removeprefix("lib").lower() for file in files}
    # A library that is linked statically has no file, and shows only among the options.
    found |= set(re.findall(r"--enable-lib(\w+)", options))
    if unknown := found.difference(*(library["files"] for library in BUNDLED.values())):
        sys.exit(
            f"no licence is known for {', '.join(sorted(unknown))}: see packaging/bundled.toml"
        )

    (folder / "common-licenses").mkdir(parents=True)
    index = _INDEX.format(version=version, options=options)
    for name, library in BUNDLED.items():
        if found.isdisjoint(library["files"]):
            continue
        notice = (debian / "usr/share/doc" / library["debian"] / "copyright").read_bytes()
        if "licence" in library:
            heading = f"License: {library['licence']}\n".encode()
            (terms,) = (part for part in notice.split(b"\n\n") if part.startswith(heading))
            notice = f"Copyright: {library['holder']}\n".encode() + terms + b"\n"
        (folder / name).write_bytes(notice)
        for text in (debian / "usr/share/common-licenses").iterdir():
            if f"common-licenses/{text.name}".encode() in notice:
                shutil.copy(text, folder / "common-licenses")
        index += f"{name:14}{library['source']}\n"
    (folder / "README").write_text(index)


def _string(pattern: bytes, binary: bytes) -> str:
    match = re.search(pattern, binary)
    if not match:
        sys.exit("PyAV's libavutil does not say how FFmpeg was built, so its licences are unknown")
    return match[1].decode()
