"""Blocks a server process just before it renames a finished file, while a gate file exists."""

import os
import sys
import time
from pathlib import Path

GATE = Path(os.environ["GATE"])


def block_rename(event, arguments):
    if event == "os.rename":
        gate = GATE / Path(arguments[1]).name.rpartition(".")[2]
        if Path(arguments[1]).parent.name != "jobs" and gate.exists():
            Path(f"{gate}.{os.getpid()}").touch()
            while gate.exists():
                time.sleep(0.01)


sys.addaudithook(block_rename)
