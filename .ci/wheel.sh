# What .ci/lowest, .ci/newest and .ci/pinned share: testing the built wheel in a new environment.
# Each needs a made .venv. Their arguments go to pytest in place of their own tests.
set -euo pipefail
cd "$(dirname "$0")/.."
host=.venv/bin
uv=("$host/uv" --quiet)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OPENBLAS_NUM_THREADS=1 VIRTUAL_ENV=$work/venv
unset PYTHONPATH

# A few quick tests for each library.
quick=(tests/frozen tests/monitor/test_config.py tests/monitor/outputs/test_modbus.py
    tests/system/test_draft.py
    tests/system/test_setup_page.py::test_the_bench_needs_no_fact_no_answer_and_no_sound
    tests/monitor/outputs/test_page.py::test_{the_json,it_only_reads_and_serves_no_file}
    tests/monitor/outputs/test_page.py::test_slow_and_greedy_clients_are_bounded
    tests/monitor/outputs/test_notify.py::test_one_bad_recipient_does_not_repeat_a_mail_to_the_rest
    tests/lab/training/test_export.py -k "not paper-b"
    # Randomly damaged files take a minute, and are left to the whole suite.
    --deselect tests/sources/files/test_recording.py::test_damaged_files_are_read)

# make_environment VERSION. Without micromamba, uv finds that Python or downloads it.
make_environment() {
    local python=$1
    if [[ $("$host/python" --version) == "Python $1."* ]]; then
        python=$host/python
    elif command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$work/python" -c conda-forge "python=$1"
        python=$work/python/bin/python
    fi
    "${uv[@]}" venv --python "$python" "$VIRTUAL_ENV"
}

# install_wheel FLAG...: the flags choose the libraries' versions, as for `uv pip compile`.
install_wheel() {
    "${uv[@]}" pip compile pyproject.toml --extra={formats,lab,pi} "$@" \
        --output-file "$work/versions.txt"
    # A build writes in the checkout, so two must not run at once.
    flock pyproject.toml "${uv[@]}" build --out-dir "$work"
    "${uv[@]}" pip install -r "$work/versions.txt" "$work"/*.whl pytest aiosmtpd hdf5storage openpyxl
    echo "== $(basename "$0"), on $("$VIRTUAL_ENV/bin/python" --version):" \
        $(grep -E '^(av|numpy|onnxruntime|scikit-learn|scipy)==' "$work/versions.txt")
}

# run_tests ARGUMENT...: imports every module, and then runs pytest.
run_tests() {
    "$VIRTUAL_ENV/bin/python" - <<'PYTHON'
import importlib, pkgutil
import listenstick, listenstick_lab
# Only benchmarks use these, bar lgpio, which comes from the operating system.
absent = {"lgpio", "predictive_maintenance_mcp", "psutil", "pyroomacoustics", "pytvfemd", "vmdpy"}
for package in (listenstick, listenstick_lab):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            if error.name not in absent:
                raise
PYTHON
    "$VIRTUAL_ENV/bin/pytest" -q -p no:cacheprovider --disable-warnings "$@"
}
