#!/usr/bin/env python3
"""Starts `dl4cpp serve` on loopback, and compares its answers with those of `dl4cpp predict`.

Usage: serve_test.py PROGRAM
"""

import base64
import contextlib
import csv
import http.client
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
DATA = CONFIGS / "data"
PROGRAM = Path(sys.argv.pop(1)).resolve()
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
TOKEN = "a secret that is long enough"
JSON = "application/json"
PICTURE = min((DATA / "digit-images/two").iterdir())


def dl4cpp(*words, check=True):
    return subprocess.run([PROGRAM, *words], cwd=FOLDER, check=check, capture_output=True, text=True, timeout=60)


def predicted(model, data):
    rows = map(json.loads, dl4cpp("predict", model, data, "--format", "jsonl").stdout.splitlines())
    return without_source(rows)


def without_source(rows):
    return [{key: value for key, value in row.items() if key != "source"} for row in rows]


def penguins():
    def cell(text):
        return None if text in ("", "NA") else float(text) if text[0].isdigit() else text

    with open(DATA / "penguins.csv") as file:
        return [{key: cell(text) for key, text in row.items()} for row in csv.DictReader(file)]


class Server(contextlib.AbstractContextManager):
    def __init__(self, *models, token=""):
        command = [PROGRAM, "serve", *models, "--port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(
            command, cwd=FOLDER, env={**os.environ, "DL4CPP_TOKEN": token}, text=True, **pipes
        )
        self.port = int(self.process.stdout.readline().rsplit(":", 1)[1])

    def __exit__(self, *_):
        self.process.terminate()
        self.log = self.process.communicate(timeout=30)[1]
        assert self.process.returncode == 0, self.log

    def call(self, path, body=None, kind=JSON, **headers):
        """Returns the status and the answer."""
        body = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": kind, **{name.replace("_", "-"): value for name, value in headers.items()}}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
            return response.status, json.loads(text) if response.getheader("Content-Type") == JSON else text

    def predict(self, model, body, kind=JSON):
        status, answer = self.call(f"/models/{model}/predict", body, kind)
        assert status == 200, answer
        return without_source(answer["predictions"])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def wait_for(self, metric):
        deadline = time.monotonic() + 30
        while metric not in self.call("/metrics")[1]:
            assert time.monotonic() < deadline, metric
            time.sleep(0.02)


class Serving(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        names = ["penguins", "penguin-mass", "digit-images", "digit-scenes", "sentences", "co2"]
        for name in names:
            dl4cpp("train", CONFIGS / f"{name}.yaml", "--out", name, "--set", "train.epochs=1")
        cls.server = cls.enterClassContext(Server(*names))
        cls.rows = penguins()
        cls.expected = predicted("penguins", DATA / "penguins.csv")

    def assert_same(self, actual, expected):
        self.assertEqual([list(row) for row in actual], [list(row) for row in expected])
        for own, other in zip(actual, expected, strict=True):
            for key, value in other.items():
                if isinstance(value, str):
                    self.assertEqual(own[key], value)
                else:
                    self.assertAlmostEqual(own[key], value, delta=1e-5 * max(1, abs(value)))

    def test_each_kind_of_body_gets_the_answers_of_predict(self):
        self.assertEqual(self.server.predict("penguins", self.rows), self.expected)
        for model, table in [("penguin-mass", "penguins"), ("co2", "co2"), ("sentences", "opticks-sentences")]:
            file = DATA / f"{table}.csv"
            self.assertEqual(self.server.predict(model, file.read_bytes(), "text/csv"), predicted(model, file))
        self.assertEqual(
            self.server.predict("digit-images", PICTURE.read_bytes(), "image/png"), predicted("digit-images", PICTURE)
        )
        (FOLDER / "one.csv").write_text("sentence\nThe prism was red\n")
        self.assertEqual(
            self.server.predict("sentences", b"The prism was red", "text/plain"), predicted("sentences", "one.csv")
        )
        scene = min((DATA / "digit-scenes/images").iterdir()).read_bytes()
        mask = self.server.predict("digit-scenes", scene, "image/png")[0]["prediction"]
        self.assertEqual((len(mask[0]), len(mask)), struct.unpack(">II", scene[16:24]))

    def test_concurrent_requests_get_their_own_answers_and_their_own_errors(self):
        def ask(i):
            row = self.rows[i] | ({"body_mass_g": f"heavy {i}"} if i % 7 == 0 else {})
            return self.server.call("/models/penguins/predict", row)

        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(ask, range(len(self.rows))))
        for i, (status, answer) in enumerate(answers):
            if i % 7 == 0:
                self.assertEqual((status, answer["row"], answer["column"]), (400, 1, "body_mass_g"))
                self.assertIn(f'"heavy {i}"', answer["error"])
            else:
                self.assert_same(answer["predictions"], [self.expected[i]])

    def test_the_open_inference_protocol_takes_json_and_binary_data(self):
        metadata = self.server.call("/v2/models/penguins")[1]
        self.assertEqual([output["name"] for output in metadata["outputs"]], list(self.expected[0]))
        inputs = [
            own | {"shape": [3], "data": [row[own["name"]] for row in self.rows[:3]]} for own in metadata["inputs"]
        ]
        answer = self.server.call("/v2/models/penguins/infer", {"id": "7", "inputs": inputs})[1]
        self.assertEqual(answer["id"], "7")
        columns = {output["name"]: output["data"] for output in answer["outputs"]}
        self.assert_same([{name: values[i] for name, values in columns.items()} for i in range(3)], self.expected[:3])

        binary = b""
        for own in inputs:
            values = own.pop("data")
            packed = (
                struct.pack("<3d", *values)
                if own["datatype"] == "FP64"
                else b"".join(struct.pack("<I", len(text)) + text.encode() for text in values)
            )
            own["parameters"] = {"binary_data_size": len(packed)}
            binary += packed
        head = json.dumps({"id": "7", "inputs": inputs}).encode()
        path = "/v2/models/penguins/versions/1/infer"
        self.assertEqual(self.server.call(path, head + binary, Inference_Header_Content_Length=len(head))[1], answer)
        self.assertEqual(self.server.call(path, head + binary[:-1], Inference_Header_Content_Length=len(head))[0], 400)

        image = {
            "name": "image",
            "datatype": "BYTES",
            "shape": [1],
            "data": [base64.b64encode(PICTURE.read_bytes()).decode()],
        }
        answer = self.server.call(
            "/v2/models/digit-images/infer", {"inputs": [image], "outputs": [{"name": "prediction"}]}
        )[1]
        self.assertEqual(
            [own["data"] for own in answer["outputs"]], [[predicted("digit-images", PICTURE)[0]["prediction"]]]
        )

    def test_the_description_has_the_columns_and_the_answers(self):
        post = self.server.call("/openapi.json")[1]["paths"]["/models/penguins/predict"]["post"]
        self.assertEqual(
            set(post["requestBody"]["content"][JSON]["schema"]["items"]["required"]),
            set(self.rows[0]) - {"species", "year"},
        )
        answers = post["responses"]["200"]["content"][JSON]["schema"]["properties"]["predictions"]
        self.assertEqual(list(answers["items"]["properties"]), list(self.expected[0]))

    def test_bad_requests_are_refused(self):
        path = "/models/penguins/predict"
        for status, arguments, headers in [
            (400, [path, b"{"], {}),
            (400, [path, []], {}),
            (400, [path, {"island": ["Dream"]}], {}),
            (400, [path, b"\x1f\x8b\x08\x00", "text/csv"], {}),
            (400, ["/models/digit-images/predict", str(PICTURE).encode(), "image/png"], {}),
            (403, ["/models"], {"Host": "localhost.example"}),
            (403, [path, self.rows[0]], {"Origin": "http://localhost:1"}),
            (403, [path, self.rows[0]], {"Origin": "null"}),
            (404, ["/models/penguin/predict", {}], {}),
            (404, ["/../penguins/config.yaml"], {}),
            (404, ["/predict", {}], {}),
            (405, [path], {}),
            (413, [path, [{}] * 10_001], {}),
            (413, [path, b"a\n" * 10_002, "text/csv"], {}),
            (413, [path, b""], {"Content_Length": 16_000_001}),
            (415, [path, b"", "multipart/form-data; boundary=a"], {}),
            (415, ["/models/digit-images/predict", f"path\n{PICTURE}".encode(), "text/csv"], {}),
        ]:
            with self.subTest(str(arguments)[:80], **headers):
                self.assertEqual(self.server.call(*arguments, **headers)[0], status)
        table = (DATA / "penguins.csv").read_bytes().replace(b"39.5", b"long", 1)
        answer = self.server.call(path, table, "text/csv")[1]
        self.assertEqual((answer["error"][:6], answer["line"], answer["column"]), ("<body>", 3, "bill_length_mm"))

    def test_a_pretrained_model_takes_text_and_its_answers_are_limited(self):
        shutil.unpack_archive(CONFIGS.parent / "tests/interop/hugging_face/models.zip", FOLDER)
        with Server("bert", "gpt2") as server:
            self.assertEqual(
                server.predict("bert", {"id": 17, "text": "a cat"}), server.predict("bert", b"a cat", "text/plain")
            )
            self.assertEqual(server.call("/models/bert/predict", {"id": 17})[0], 400)
            # Each text may have 24 tokens, each with 330 probabilities.
            self.assertEqual(server.call("/models/gpt2/predict", [{"text": "a"}] * 127)[0], 413)

    def test_a_refused_body_is_not_taken_for_a_request(self):
        inner = b"GET /models HTTP/1.1\r\nHost: localhost\r\n\r\n"
        with self.server.connect() as connection:
            connection.sendall(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nOrigin: null\r\nContent-Length: %d\r\n\r\n" % len(inner)
            )
            connection.sendall(inner)
            self.assertEqual(connection.makefile("rb").read().count(b"HTTP/1.1 "), 1)

    def test_connections_past_the_limit_are_turned_away(self):
        with Server("penguins") as server, contextlib.ExitStack() as stack:
            for _ in range(256):
                connection = stack.enter_context(server.connect())
                connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
                self.assertIn(b" 200 ", connection.recv(1000))
            self.assertIn(b" 503 ", stack.enter_context(server.connect()).recv(1000))

    def test_a_token_guards_all_but_the_page_and_the_health(self):
        self.assertIn("DL4CPP_TOKEN", dl4cpp("serve", "penguins", "--host", "0.0.0.0", check=False).stderr)
        self.assertIn("in use", dl4cpp("serve", "penguins", "--port", str(self.server.port), check=False).stderr)
        with Server("penguins", token=TOKEN) as server:
            self.assertEqual(
                [server.call(path)[0] for path in ("/", "/health", "/models", "/metrics")], [200, 200, 401, 401]
            )
            for token, status in [(TOKEN, 200), (TOKEN[:-1], 401), (TOKEN + "a", 401)]:
                self.assertEqual(server.call("/predict", self.rows[0], Authorization=f"Bearer {token}")[0], status)

    def test_a_model_that_reads_paths_is_not_served(self):
        files = sorted((DATA / "digit-images").glob("t*/*"))
        (FOLDER / "paths.csv").write_text("picture,digit\n" + "".join(f"{file},{file.parent.name}\n" for file in files))
        dl4cpp("init", "paths.csv", "--out", "paths.yaml")
        dl4cpp("train", "paths.yaml", "--out", "paths", "--set", "train.epochs=1", "--set", "train.refit=false")
        self.assertIn("holds paths of images", dl4cpp("serve", "paths", "--port", "0", check=False).stderr)

    def test_a_replaced_model_is_reloaded_and_a_damaged_one_is_not(self):
        file = Path(shutil.copy(FOLDER / "penguins/model.h5", FOLDER / "live.h5"))
        with Server(file) as server:
            file.write_bytes(file.read_bytes()[:2000])
            server.wait_for('result="failed"} 1')
            self.assert_same(server.predict("live", self.rows[0]), self.expected[:1])
            shutil.copy(FOLDER / "penguin-mass/model.h5", file)
            while isinstance(server.predict("live", self.rows[0])[0]["prediction"], str):
                pass
            self.assert_same(server.predict("live", self.rows[0]), predicted("penguin-mass", DATA / "penguins.csv")[:1])
            self.assertEqual(server.call("/predict", self.rows[0] | {"bill_depth_mm": "private"})[0], 400)
        self.assertIn("goes on serving", server.log)
        self.assertNotIn("private", server.log)

    def test_sigterm_finishes_what_is_in_flight(self):
        body = json.dumps(self.rows[0]).encode()
        with Server("penguins") as server, server.connect() as connection:
            connection.sendall(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
                % len(body)
            )
            self.assertIn(b" 100 ", connection.recv(1000))
            server.process.terminate()
            with self.assertRaises(ConnectionError):
                while True:
                    server.connect().close()
                    time.sleep(0.02)
            connection.sendall(body)
            self.assertIn(b'"prediction":', connection.makefile("rb").read())
            server.process.wait()


if __name__ == "__main__":
    with SCRATCH:
        unittest.main()
