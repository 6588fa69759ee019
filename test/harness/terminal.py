"""Connects this terminal to a login shell in a guest."""
from __future__ import annotations

import os
import select
import shutil
import sys
import termios
import tty

from .guest import Guest

_ENDED = b"[the shell has ended]"


def open_shell(guest: Guest, user: str) -> None:
    if not sys.stdin.isatty():
        sys.exit("error: a shell needs a terminal")
    size = shutil.get_terminal_size()
    saved = termios.tcgetattr(sys.stdin)
    with guest.connect("shell") as console:
        login = f"stty sane rows {size.lines} cols {size.columns}; TERM=xterm runuser -Pl {user}"
        guest.check(f"(setsid -wc sh -c '{login}' <>/dev/hvc0 >&0 2>&0; echo '{_ENDED.decode()}' >/dev/hvc0) &")
        guest.disconnect()  # Leaves the command channel free for other windows.
        tty.setraw(sys.stdin)
        try:
            recent = b""
            while _ENDED not in recent:
                ready, _, _ = select.select([sys.stdin.fileno(), console.fileno()], [], [])
                if sys.stdin.fileno() in ready:
                    console.sendall(os.read(sys.stdin.fileno(), 4096))
                if console.fileno() in ready:
                    output = console.recv(4096) or _ENDED
                    os.write(sys.stdout.fileno(), output)
                    recent = recent[-len(_ENDED):] + output
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
            print()
