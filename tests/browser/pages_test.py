#!/usr/bin/env python3
"""Drives the reports, a comparison and the server's page in Chromium: light and dark, wide and on a phone.

Usage: pages_test.py PROGRAM [FOLDER]. A folder is left with the pages and their screenshots.
It exits with 77, which means skipped, if no Chromium is on PATH.
"""

import atexit
import base64
import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
# Each of these would run, or break the page, if it were taken for markup.
COLUMN = "<img src=x onerror=alert(1)>"
VALUE = "</script><script>alert(2)</script>"
CLASS = "'\"><b id=injected>yes"


class Browser:
    """Speaks the DevTools protocol over a pair of pipes, so that it needs no package and opens no port."""

    def __init__(self, program, profile):
        flags = "--headless --remote-debugging-pipe --disable-gpu --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --disable-quic" + " --no-sandbox" * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            ["sh", "-c", f'exec "$0" {flags} --user-data-dir="$1" 3<&0 4>&1 </dev/null >/dev/null', program, profile],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread, self.session, self.complaints = b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def wait(self, wanted):
        while True:
            while b"\0" not in self.unread:
                block = self.process.stdout.read1()
                assert block, "the browser has ended"
                self.unread += block
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            method = message.get("method")
            assert method != "Page.javascriptDialogOpening", "text ran as a script"
            if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
                self.complaints.append(message)
            if wanted(message):
                return message

    def send(self, method, **parameters):
        message = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def call(self, method, **parameters):
        self.send(method, **parameters)
        return self.wait(lambda message: "id" in message)["result"]

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter(one => one.checkVisibility())"
        return self.run(f"{shown}.map(one => one.innerText ?? '')")

    def click(self, selector, across=0.5):
        x, y = self.run(f"""{{
            const one = document.querySelector({json.dumps(selector)});
            one.scrollIntoView({{block: "center"}});
            const box = one.getBoundingClientRect();
            [box.x + {across} * box.width, box.y + box.height / 2]
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def wait_for(self, selector):
        while not self.texts(selector):
            assert not self.complaints, self.complaints

    def open(self, url, width, scheme):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.navigate", url=url)
        while self.run("document.readyState + location.href") != "complete" + url:
            pass

    def close(self):
        self.process.stdin.close()
        self.process.wait()


def make_pages(program, folder):
    def call(*words):
        subprocess.run([program, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    draw = random.Random(1)
    with open(folder / "t.csv", "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["a", COLUMN, "y"])
        for _ in range(1500):
            a, noisy = draw.gauss(0, 1), draw.random() < 0.3
            rows.writerow(
                [a, VALUE if noisy else "plain", CLASS if draw.gauss(0, 1) < (0 if noisy else 4 * a) else "no"]
            )
    call("init", "t.csv", "--out", "t.yaml")
    short = ["--set", "train.epochs=3", "--set", "train.refit=false"]
    call("train", "t.yaml", "--out", "table", *short, "--set", "data.folds=2", "--set", "train.threshold=f1")
    call("tune", "t.yaml", "--out", COLUMN, *short, "--trials", "3")
    for name in ("co2", "digit-images", "digit-scenes"):
        call("train", CONFIGS / f"{name}.yaml", "--out", name, *short)
    call("compare", "table", COLUMN, "--out", "comparison.html")
    call("predict", "table", "t.yaml", "--out", "answers.csv")
    call("predict", "digit-images", min((CONFIGS / "data/digit-images/two").iterdir()), "--out", "picture.csv")


def check_table(browser, folder):
    assert COLUMN in browser.texts("ul.bars span")
    assert VALUE in browser.texts(".figures td")

    def counts():
        return [int(text.split()[0]) if text else 0 for text in browser.texts(".matrix td")]

    evaluation = json.loads((folder / "table/evaluation.json").read_text())
    assert counts() == [count for row in evaluation["confusion_matrix"] for count in row]
    assert browser.texts("#verdict p")[0] in evaluation["verdict"]["text"]

    browser.click(".slider input", across=0.85)
    threshold = float(browser.texts(".slider output")[0].split()[1])
    assert threshold > 0.8
    with open(folder / "answers.csv", newline="") as file:
        called = sum(float(row["probability_no"]) > threshold for row in csv.DictReader(file))
    assert counts()[1] + counts()[3] == called

    assert not browser.texts("#cell li")
    browser.click(".matrix tbody tr:nth-child(2) td")
    assert browser.texts("#cell h3") == [f"Examples of no that were called {CLASS}"]
    shares = [float(text.split()[-1].rstrip("%")) / 100 for text in browser.texts("#cell li span")]
    assert shares and 0.5 < max(shares) <= threshold


def check_images(browser, _):
    browser.click(".matrix td")
    assert browser.texts("#cell img")


def check_comparison(browser, _):
    assert COLUMN in " ".join(browser.texts("#verdict p"))
    assert "data.folds" in browser.texts(".figures td")
    assert browser.texts(".legend span")[:2] == ["table", COLUMN]


def check_server(browser, folder):
    browser.wait_for("form")
    assert [text.strip() for text in browser.texts("form:first-child label")] == ["a", COLUMN]
    for number, text in enumerate(["-2", VALUE], 1):
        browser.click(f"form:first-child label:nth-child({number}) input", across=0.1)
        browser.call("Input.insertText", text=text)
    browser.click("form:first-child button")
    browser.wait_for("form:first-child output h3")
    assert sorted(browser.texts("form:first-child output div span:first-child")) == [CLASS, "no"]

    picture = min((CONFIGS / "data/digit-images/two").iterdir())
    field = browser.call("Runtime.evaluate", expression="document.querySelector('.drop input')")["result"]
    browser.call("DOM.setFileInputFiles", files=[str(picture)], objectId=field["objectId"])
    browser.wait_for("form:last-child output h3")
    with open(folder / "picture.csv", newline="") as file:
        assert browser.texts("form:last-child output h3") == [next(csv.DictReader(file))["prediction"]]
    while not browser.run("document.images[0].complete"):
        pass


def shows(selector):
    def check(browser, _):
        assert browser.texts(selector), selector

    return check


def main():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        sys.exit(77)
    pages = {
        "table/report.html": check_table,
        f"{COLUMN}/report.html": shows(".figures"),
        "co2/report.html": shows(".plot .band"),
        "digit-images/report.html": check_images,
        "digit-scenes/report.html": shows(".pairs img"),
        "comparison.html": check_comparison,
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch).resolve()
        folder.mkdir(exist_ok=True)
        make_pages(Path(sys.argv[1]).resolve(), folder)
        command = [Path(sys.argv[1]).resolve(), "serve", "table", "digit-images", "--port", "0"]
        server = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        atexit.register(server.kill)
        pages = {(folder / page).as_uri(): check for page, check in pages.items()}
        pages[server.stdout.readline().strip() + "/"] = check_server
        browser = Browser(chromium, f"{scratch}/profile")
        for width, scheme in [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")]:
            for number, (page, check) in enumerate(pages.items()):
                print(page, width, scheme, flush=True)
                browser.open(page, width, scheme)
                assert check is check_server or browser.texts("main > section")[0].startswith("Verdict")
                check(browser, folder)
                assert not browser.texts("#injected")
                assert browser.run("document.documentElement.scrollWidth <= innerWidth"), "the page is too wide"
                assert browser.run("[...document.images].every(image => image.naturalWidth > 0)")
                red = browser.run("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
                assert (red < 128) == (scheme == "dark")
                assert not browser.complaints, browser.complaints
                if sys.argv[2:]:
                    picture = browser.call("Page.captureScreenshot", captureBeyondViewport=True)["data"]
                    (folder / f"{number}-{width}-{scheme}.png").write_bytes(base64.b64decode(picture))
        browser.close()


if __name__ == "__main__":
    main()
