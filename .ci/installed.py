"""Do the main job with an installed `kappadesk`, given as the argument: serve the demo, label, read a verdict."""

import http.cookiejar
import json
import re
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from importlib.metadata import files
from pathlib import Path

command = sys.argv[1]
browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))


def fetch(url: str, form: dict[str, str] | None = None) -> str:
    return browser.open(url, urllib.parse.urlencode(form).encode() if form else None, timeout=60).read().decode()


def run(*words: str) -> str:
    return subprocess.run([command, *words], stdout=subprocess.PIPE, text=True, check=False).stdout


added = {file.parts[0] for file in files("kappadesk") or () if not file.parts[0].endswith((".dist-info", ".."))}
assert added == {"kappadesk"}, added
# The user’s folder has packages of the same names as the site’s.
for name in ("server", "reports", "calibration", "labeling"):
    Path(name).mkdir(exist_ok=True)
    Path(name, "__init__.py").write_text("raise SystemExit('This package is the user’s own.')")
assessing = "import kappadesk; print(kappadesk.assess(['a', 'b'] * 50, ['a', 'b'] * 50).verdict)"
assert subprocess.check_output([sys.executable, "-c", assessing], text=True) == "trustworthy\n"
assert b"assess" in subprocess.check_output([sys.executable, "-m", "kappadesk", "--help"])

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
site = f"http://127.0.0.1:{port}"

with subprocess.Popen([command, "serve", "--demo", "--port", str(port)], stdout=subprocess.PIPE, text=True) as server:
    try:
        assert server.stdout
        assert site in server.stdout.readline()
        page = fetch(run("user", "add", "checker", "--project", "aml-demo", "--role", "annotator").split()[-1])
        for asset in re.findall(r'"(/static/[^"]+)"', page):
            assert fetch(site + asset), asset
        for number in range(50):
            form = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page))
            page = fetch(f"{site}/p/aml-demo/label/", form | {"label": ("normal", "tbml")[number % 2]})
        assert 'id="progress">50<' in page
        for _ in range(60):
            judge = json.loads(run("report", "aml-demo", "--format", "json"))["judges"].get("rules")
            if judge and judge["labelled"] == 200:
                break
            time.sleep(0.5)
        # Those labels were given without reading the cases.
        assert (judge["verdict"], judge["human"]["n"]) == ("recalibrate", 50), judge
        assert "需重新校准" in run("--language", "zh", "report", "aml-demo")
        assert "--accent" in run("report", "aml-demo", "--format", "html")
    finally:
        server.terminate()
print("The installed command served the demo, took 50 labels and gave a verdict.")
