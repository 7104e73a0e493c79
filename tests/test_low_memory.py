import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_a_command_under_a_tight_limit_on_memory_says_so_in_one_line():
    words = ["sh", "-c", 'ulimit -v 200000; exec "$0" -m lightloom compare', sys.executable]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(words, capture_output=True, text=True, env=environment, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert done.stderr.startswith("lightloom: out of memory under `ulimit -v 200000`")
