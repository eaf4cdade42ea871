"""Work spread over processes or a Dask cluster, with progress on standard error."""

import hashlib
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from rich.console import Console
from rich.progress import track

import listenstick
import listenstick_lab
from listenstick.errors import InputError, needs_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 10
_LIBRARIES = ("listenstick", "numpy", "scipy", "soxr", "scikit-learn", "skl2onnx")


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def each(
    work: Callable[[Item], Result], items: Sequence[Item], *, doing: str, jobs: int | None
) -> list[Result]:
    """`work` done on every item, in order."""
    results = dict(as_finished(work, items, doing=doing, jobs=jobs))
    return [results[index] for index in range(len(items))]


def as_finished(
    work: Callable[[Item], Result], items: Sequence[Item], *, doing: str, jobs: int | None
) -> Iterator[tuple[int, Result]]:
    """Each item's index and result, as soon as it is ready."""
    if not items:
        return
    calls = (delayed(_numbered)(work, index, item) for index, item in enumerate(items))
    results = Parallel(jobs or -1, return_as="generator_unordered", max_nbytes=None)(calls)
    console = Console(stderr=True)
    if console.is_terminal:
        results = track(results, doing, total=len(items), console=console, transient=True)
    else:
        progress(f"{doing} ({len(items)})")
    yield from results


def release_workers() -> None:
    """Give back the memory of the processes that joblib keeps waiting for more work."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown()


def _numbered(work: Callable[[Any], Any], index: int, item: Any) -> tuple[int, Any]:
    return index, work(item)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this, work goes to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    with needs_extra("dask"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; give the address that `dask scheduler` prints"
        ) from error
    with client:
        _check_workers(client)
        with parallel_config(backend="dask"):
            yield


def _check_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_CONNECT_S)
    except TimeoutError as error:
        raise InputError("the Dask scheduler has no workers; start `dask worker`") from error
    remedy = "install this listenstick, with its lab extra, on every worker"
    try:
        versions = client.run(code_version)
    except ImportError as error:
        raise InputError(f"a Dask worker lacks {error.name}; {remedy}") from error
    if others := [worker for worker, version in versions.items() if version != code_version()]:
        raise InputError(f"the Dask worker at {others[0]} runs other code or libraries; {remedy}")


@cache
def code_version() -> str:
    """A digest of everything that a result depends on besides its inputs."""
    device, lab = Path(listenstick.__file__).parent, Path(listenstick_lab.__file__).parent
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for folder in (device, lab):
        for file in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(file.read_text("utf-8").encode())  # as text: line endings may differ
    for file in sorted(device.glob("models/*.onnx")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
