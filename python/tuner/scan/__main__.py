"""How the `tuner` program asks: python3 FOLDER COMMAND ARGUMENT... Prints one JSON object."""

import gc
import json
import os
import sys
from collections.abc import Callable

if __name__ == "__main__":
    # Syntax trees live until the end, and collecting among them would take half of the time.
    gc.disable()
    sys.path[0] = os.path.abspath(os.path.join(__file__, "../../.."))
    from tuner.program.table import check_table
    from tuner.scan.advise_source import advise
    from tuner.scan.init_study import init
    from tuner.scan.recorded_study import studies

    commands: dict[str, Callable[..., object]] = {
        "advise": advise,
        "init": init,
        "record": studies,
        "table": check_table,
    }
    reply = commands[sys.argv[1]](*sys.argv[2:])
    # A file's name need not be UTF-8, and JSON must be.
    sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
