"""Open a page in a real Chromium."""

import os
import re
import shutil
import subprocess
import tempfile

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
    "disable-component-update enable-logging=stderr dump-dom"
)


def opened(path):
    """The page after its scripts have run, and the messages on its console and its frames'."""
    flags = FLAGS.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["chromium", *(f"--{flag}" for flag in flags), f"--user-data-dir={profile}", path.as_uri()]
        run = subprocess.run(command, capture_output=True, timeout=120, check=True)
    return run.stdout.decode(), re.findall(r":CONSOLE[^\]]*\] (.*)", run.stderr.decode(errors="replace"))
