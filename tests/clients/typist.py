"""typist.py QUESTION ANSWER COMMAND...: runs a command on a terminal, and answers it after a pause.

The terminal is 60 columns wide. Prints what the command drew, with `[typed]` where each answer went
in, and last whether it left typing visible.
"""

import fcntl
import os
import pty
import select
import signal
import struct
import sys
import termios


def read(terminal: int) -> bytes:
    try:
        return os.read(terminal, 4096)
    except OSError:
        return b""


def main(question: str, answer: str, *command: str) -> int:
    child, terminal = pty.fork()
    if child == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
        os.execv(command[0], command)
    signal.alarm(120)
    unanswered = b""
    while chunk := read(terminal):
        os.write(1, chunk)
        unanswered += chunk
        if question.encode() in unanswered and not select.select([terminal], [], [], 0.3)[0]:
            os.write(1, b"[typed]")
            os.write(terminal, answer.encode() + b"\n")
            unanswered = b""
    if termios.tcgetattr(terminal)[3] & termios.ECHO:
        os.write(1, b"[echo is on]")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


sys.exit(main(*sys.argv[1:]))
