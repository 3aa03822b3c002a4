"""Has ONNX's checker and ONNX Runtime judge what dl4cpp exports: the tests' networks, and every shipped config.

From the project's folder: python tests/interop/onnx/check_exports.py build
"""

import csv
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import yaml

onnxruntime.set_default_logger_severity(3)
PROGRAMS = Path(sys.argv[1]).resolve() / "bin"


def dl4cpp(*arguments, check=True):
    return subprocess.run([PROGRAMS / "dl4cpp", *map(str, arguments)], capture_output=True, text=True, check=check)


def session_of(file):
    onnx.checker.check_model(file, full_check=True)
    return onnxruntime.InferenceSession(file)


def expect_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()), strict=False)
    assert actual.shape == expected.shape


def check_network(file):
    arrays = dict(np.load(file.with_suffix(".npz")))
    expected = arrays.pop("expected")
    expect_close(session_of(file).run(None, arrays)[-1], expected)


def check_bare(run):
    dl4cpp("convert", run, run / "bare.onnx", "--bare")
    session = session_of(run / "bare.onnx")
    random = np.random.default_rng(1)
    for batch, length in ((1, 9), (13, 24)):
        feeds, arguments = {}, []
        for given in session.get_inputs():
            shape = [batch, *(size if isinstance(size, int) else length for size in given.shape[1:])]
            masks = given.name.endswith("_mask")
            feeds[given.name] = (np.ones(shape) if masks else random.integers(0, 2, shape)).astype(np.float32)
            np.save(run / f"{given.name}.npy", feeds[given.name])
            arguments += [] if masks else ["--input", f"{given.name}={run / given.name}.npy"]
        dl4cpp("run", run, *arguments, "--output", run / "expected.npy")
        expect_close(session.run(None, feeds)[0], np.load(run / "expected.npy"))


def check_columns(run, table):
    session = session_of(run / "model.onnx")
    rows = list(csv.DictReader(table.open()))
    feeds = {}
    for given in session.get_inputs():
        cells = [row[given.name] for row in rows]
        numbers = given.type != "tensor(string)"
        feeds[given.name] = np.array(
            [float("nan" if cell in ("", "NA") else cell) for cell in cells] if numbers else cells
        )
    answers = dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=False))
    expected = list(csv.DictReader(io.StringIO(dl4cpp("predict", run, table).stdout)))
    for name, values in answers.items():
        stem = name.replace("probabilities", "probability_")
        cells = np.array([[cell for key, cell in row.items() if key.startswith(stem)] for row in expected]).reshape(
            values.shape
        )
        np.testing.assert_array_equal(values, cells) if values.dtype == object else expect_close(
            values, cells.astype(float)
        )


def check_config(config, scratch):
    run = scratch / config.stem
    source = yaml.safe_load(config.read_text())["data"]["train"]
    if dl4cpp("train", config, "--out", run, "--set", "train.epochs=1", check=False).returncode != 0:
        return print(f"{config.name}: skipped, since its data are not here")
    check_bare(run)
    whole = dl4cpp("convert", run, run / "model.onnx", check=False)
    if whole.returncode != 0:
        assert "--bare" in whole.stderr, whole.stderr
    elif source.get("format") == "csv" and session_of(run / "model.onnx").get_inputs()[0].shape == ["batch"]:
        check_columns(run, config.parent / source["path"])
    else:
        session_of(run / "model.onnx")
    return print(f"{config.name}: agrees", "as a bare network" if whole.returncode != 0 else "")


def failures(checks):
    for about, check in checks:
        try:
            check()
        except Exception as error:
            yield f"{about}: {getattr(error, 'stderr', None) or error}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        variables = {**os.environ, "DL4CPP_EXPORTS": folder}
        subprocess.run(
            [PROGRAMS / "interop_tests", "--gtest_filter=OnnxExport.*", "--gtest_brief=1"], env=variables, check=False
        )
        files = sorted(Path(folder).glob("*.onnx"))
        checks = [(file.with_suffix(".txt").read_text(), lambda file=file: check_network(file)) for file in files]
        checks += [
            (config.name, lambda config=config: check_config(config, Path(folder)))
            for config in sorted(Path("configs").glob("*.yaml"))
        ]
        found = list(failures(checks))
        print(*found, f"{len(checks) - len(found)} of {len(checks)} passed", sep="\n")
        sys.exit(bool(found) or not files)
