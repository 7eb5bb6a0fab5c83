"""Times `flarewatch analyze` on many real flights, beside the file library just reading them."""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import scipy.io


def write_flights(source: Path, folder: Path, count: int) -> list[Path]:
    """Copies of one DASHlink flight, each under another tail, so that none is a duplicate."""
    paths = [folder / f"flight{number:04}{source.suffix}" for number in range(count)]
    if source.suffix == ".mat":
        variables = {k: v for k, v in scipy.io.loadmat(source).items() if not k.startswith("__")}
        for number, path in enumerate(paths, 1):
            variables["ACID"]["data"][0, 0][:] = number
            scipy.io.savemat(path, variables, do_compression=True)
    else:
        table = pd.read_parquet(source)
        for number, path in enumerate(paths, 1):
            table.assign(ACID=np.where(table["ACID"].isna(), np.nan, number)).to_parquet(path)
    return paths


def time_library(paths: list[Path]) -> float:
    read = scipy.io.loadmat if paths[0].suffix == ".mat" else pd.read_parquet
    started = time.monotonic()
    for path in paths:
        read(path)
    return time.monotonic() - started


def run_analyze(paths: list[Path], output: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes, over all of the command's processes."""
    command = [sys.executable, "-m", "flarewatch", "analyze", "--json", *paths]
    before, started, peak = sum(os.times()[2:4]), time.monotonic(), 0
    with output.open("wb") as file, psutil.Popen(command, stdout=file) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.2)
    wall_s = time.monotonic() - started
    if output.read_bytes().count(b'{"kind":"landing"') != len(paths):
        sys.exit("analyze did not find one landing in each file")
    return wall_s, sum(os.times()[2:4]) - before, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="A DASHlink .mat or .parquet file")
    parser.add_argument("--flights", type=int, default=200)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        paths = write_flights(options.recording, Path(name), options.flights)
        *_, quarter_mb = run_analyze(paths[: len(paths) // 4], Path(name, "out"))
        library_s = time_library(paths)
        wall_s, cpu_s, peak_mb = run_analyze(paths, Path(name, "out"))
    figures = {
        "library_s": round(library_s, 1),
        "analyze_s": round(wall_s, 1),
        "ratio": round(wall_s / library_s, 2),
        "cores_used": round(cpu_s / wall_s, 2),
        "peak_mb": round(peak_mb),
        "peak_mb_for_a_quarter": round(quarter_mb),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
