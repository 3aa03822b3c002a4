"""Loads dl4cpp into the global scope first, and then uses Python's own OpenSSL and HDF5 around the example."""

import ctypes
import runpy
import sys

ctypes.CDLL(sys.argv[1], mode=ctypes.RTLD_GLOBAL)

import ssl  # noqa: E402

import h5py  # noqa: E402

assert ssl.get_default_verify_paths().openssl_capath.startswith(("/usr/", "/etc/"))
with h5py.File(f"{sys.argv[2]}/python.h5", "w") as file:
    file["numbers"] = [1, 2, 3]
    runpy.run_path("examples/from_python.py", run_name="__main__")
    assert list(file["numbers"]) == [1, 2, 3]
