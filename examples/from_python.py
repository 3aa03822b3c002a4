"""Trains a config from Python, and predicts a row.

From the project's folder: python from_python.py PATH/libdl4cpp.so
"""

import ctypes
import json
import ssl
import sys
from typing import Any

import h5py

library = ctypes.CDLL(sys.argv[1])
library.dl4cpp_last_error.restype = ctypes.c_char_p


class Progress(ctypes.Structure):
    _fields_ = (("epochs_done", ctypes.c_double), ("epochs", ctypes.c_int64), ("score", ctypes.c_double))


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(library.dl4cpp_last_error().decode())


@ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(Progress), ctypes.c_void_p)
def on_step(progress: Any, _context: Any) -> int:
    if progress.contents.epochs_done % 10 == 0:
        print(f"Epoch {progress.contents.epochs_done:.0f}: score {progress.contents.score:.3f}")
    return 0


model = ctypes.c_void_p()
check(library.dl4cpp_train(b"configs/iris.yaml", None, 0, on_step, None, ctypes.byref(model)))

row = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
answers = ctypes.c_char_p()
check(library.dl4cpp_predict_rows(model, json.dumps(row).encode(), ctypes.byref(answers)))
print(json.loads(answers.value or b"")[0]["prediction"])
library.dl4cpp_text_free(answers)
library.dl4cpp_model_free(model)

# The process keeps its own copies of the libraries that dl4cpp also has.
print(f"Python has {ssl.OPENSSL_VERSION} and HDF5 {h5py.version.hdf5_version}")
