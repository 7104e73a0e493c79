"""Debian's Firefox, which Playwright cannot drive. It opens a file, prints and exits."""

import json
import os
import subprocess
from html import escape

from tests.support import program

_PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    # With no names, no proxy and no probes, it can reach nothing.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
_MARK = "found: "


def in_firefox(folder, views, script):
    """What a function of `document` returns for each of `views`: a page's HTML, and a width."""
    frames = (f'<iframe width={width} srcdoc="{escape(html)}"></iframe>' for html, width in views)
    (folder / "views.html").write_text(
        f"<!doctype html><meta charset=utf-8>{''.join(frames)}<script>onload = () => {{"
        "const pages = [...document.querySelectorAll('iframe')].map(at => at.contentDocument);"
        f"dump('\\n{_MARK}' + JSON.stringify(pages.map({script})) + '\\n') }}</script>"
    )
    settings = (f'user_pref("{key}", {json.dumps(at)});\n' for key, at in _PREFERENCES.items())
    (folder / "user.js").write_text("".join(settings))
    options = ["--headless", "--offline", "--no-remote", "--profile", folder, "--screenshot"]
    ended = subprocess.run(
        [program("firefox-esr"), *options, folder / "views.png", (folder / "views.html").as_uri()],
        env={"HOME": str(folder), "PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert _MARK in ended.stdout, ended.stdout + ended.stderr
    return json.loads(ended.stdout.partition(_MARK)[2].splitlines()[0])
