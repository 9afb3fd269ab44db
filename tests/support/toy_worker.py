"""A worker as a user would write one from docs/workers.md. It times the bowl of `workbench.py`.

It runs hook.py before each step, where a test makes it misbehave, and notes each request.
"""

import json
import os
import pathlib
import sys


def note(name, *words):
    with open(f"{os.environ['NOTES']}/{name}", "a") as file:
        print(*words, file=file)


note("starts", os.getpid())
state = {"note": note, "os": os, "sys": sys}
for line in sys.stdin:
    request = json.loads(line)
    x = int(request["variables"]["x"])
    state.update(request, x=x, status=0, time_us=10 + (x - 5) ** 2)
    note("requests", os.getpid(), request["step"], x)
    exec(pathlib.Path(request["workspace"], "hook.py").read_text(), state)
    if request["step"] in ("measure", "reference"):
        print(f"time_us={state['time_us']}")
    print("done", state["id"], state["status"], flush=True)
