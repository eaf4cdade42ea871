"""Which reader a file needs. Its first bytes outrank its name, since people misname files."""

import os
import re
from pathlib import Path

from listenstick.errors import InputError
from listenstick.sources.files.contents import MAX_BYTES, Contents

_SUFFIXES = {
    "sound": (
        ".wav .wave .bwf .rf64 .w64 .aif .aiff .aifc .au .caf .flac .wv .ape .mp2 .mp3 .ogg .oga "
        ".opus .m4a .aac .ac3 .amr .awb .3ga .wma .mka .weba "
        ".mp4 .m4v .mov .3gp .3gpp .3g2 .webm .mkv .avi .wmv .mts .m2ts .mpg"
    ),
    "tdms": ".tdms",
    "uff": ".uff .uff58 .unv",
    "npy": ".npy",
    "mat": ".mat",
    "text": ".csv .tsv .txt .dat .asc .lvm",
}
FORMAT_OF_SUFFIX = {suffix: name for name, all_ in _SUFFIXES.items() for suffix in all_.split()}
_SIGNATURES = {
    "sound": (
        rb"RIFF|RF64|riff|FORM....AIF|fLaC|OggS|caff|ID3[\2-\4]|....ftyp|#!AMR"
        rb"|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|\xff[\xe3\xf1\xf3\xf9\xfb]"  # WebM, WMA, AAC, MP3
    ),
    "tdms": rb"TDSm",
    "uff": rb"\s* -1 *\r?\n *\d+(b[ \d]*)? *\r?\n.*[A-Za-z]{4}",
    "lvm": rb"(\xef\xbb\xbf)?LabVIEW Measurement",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB [57]",
}


def inspect(path: Path) -> Contents:
    # Each reader is imported only for its own files, to keep the monitor small.
    match name := _format(path):
        case "sound":
            from listenstick.sources.files import pcm

            if contents := pcm.inspect(path):
                return contents
            from listenstick.sources.files import compressed

            return compressed.inspect(path)
        case "tdms" | "uff" | "lvm":
            from listenstick.sources.files import instruments

            return instruments.inspect(path, name)
        case "npy" | "mat":
            from listenstick.sources.files import matrices

            return matrices.inspect_npy(path) if name == "npy" else matrices.inspect_mat(path)
    from listenstick.sources.files import text

    return text.inspect(path)


def _format(path: Path) -> str:
    if path.is_dir():
        os.scandir(path).close()  # one that cannot be listed has another cause
        raise InputError("is a folder with no recordings in it; name the files themselves")
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("is a pipe or a device; save the recording to a file first")
    if size == 0:
        raise InputError("is empty; record or copy it again")
    if size > MAX_BYTES:
        raise InputError(f"is over the limit of {MAX_BYTES / 1e9:g} GB; split it into parts")
    with path.open("rb") as file:
        start = file.read(1024)
    signed = (name for name, form in _SIGNATURES.items() if re.match(form, start, re.DOTALL))
    return next(signed, FORMAT_OF_SUFFIX.get(path.suffix.lower(), "text"))
