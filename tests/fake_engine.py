"""A GTP engine for tests. It answers genmove from a script, and logs every command to a file."""

import sys
import time
from pathlib import Path

log, commands, *script = sys.argv[1:]
print("a banner that is not GTP", flush=True)
for line in sys.stdin:
    with Path(log).open("a") as file:
        file.write(line)
    name, *arguments = line.split()
    answer = "= "
    if name == "known_command":
        answer += str(arguments[0] in commands.split("+")).lower()
    elif name in ("undo", "restricted_genmove") and name not in commands.split("+"):
        answer = "? unknown command"
    elif name == "restricted_genmove":
        answer += arguments[-1]
    elif name == "lz-genmove_analyze":
        answer = "=\ninfo move A1 visits 1 pv A1\nplay " + (script.pop(0) if script else "pass")
    elif name == "genmove":
        move = script.pop(0) if script else "pass"
        if move == "die":
            sys.exit("out of memory")
        if move == "hang":
            time.sleep(600)
        answer += move
    print(answer, end="\r\n\r\n", flush=True)
