"""A shell on a pseudo-terminal, and the private network that a page's shells share."""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
from page import PageError

ENDED = re.compile(r"<<ended (\d+)>>")
QUESTION = re.compile(r"[:?\]>] \Z")
SHELL = {"PROMPT_COMMAND": 'printf "<<ended %s>>" $?; PS1=', "TERM": "dumb", "NO_COLOR": "1", "HISTFILE": "/dev/null"}


@contextmanager
def private_network() -> Iterator[list[str]]:
    """Gives the words that start a command with loopback as its only network, or none if the system forbids that."""
    holder = ["unshare", "-n", "sh", "-c", "ip link set lo up && echo up && exec cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield ["nsenter", "-n", "-t", str(process.pid)] if process.stdout and process.stdout.readline() else []


def on_screen(printed: str) -> str:
    """What stays visible, without colours and the progress lines that were overwritten."""
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", printed)
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in plain.split("\n"))


class Terminal:
    def __init__(self, network: list[str], folder: Path, environment: Mapping[str, str], patience: float) -> None:
        words = [*network, "bash", "--norc", "--noprofile", "--noediting", "-i"]
        self.shell = pexpect.spawn(
            words[0],
            words[1:],
            cwd=str(folder),
            env={**environment, **SHELL},
            dimensions=(50, 200),
            encoding="utf-8",
            codec_errors="replace",
        )
        self.script = tempfile.NamedTemporaryFile("w", prefix="hak-typed-")  # noqa: SIM115
        self.patience = patience
        self.wait([])

    def type(self, command: str) -> None:
        # Through a file, since a terminal limits the length of a line and would echo the command among its output.
        Path(self.script.name).write_text(command + "\n")
        self.shell.sendline(f". {self.script.name}")
        self.shell.expect_exact(f"{self.script.name}\r\n")

    def wait(self, answers: list[str], is_ready: Callable[[str], bool] = lambda _: False) -> tuple[int | None, str]:
        """The command's exit code and output. The code is None if `is_ready` accepted the output before the end."""
        printed, answered, deadline = "", 0, time.monotonic() + self.patience
        while not (ended := ENDED.search(printed)):
            if is_ready(on_screen(printed)):
                return None, on_screen(printed)
            if time.monotonic() > deadline:
                raise PageError(f"gave up waiting, after this output:\n{on_screen(printed)}")
            try:
                self.shell.expect(r"(?s).+", timeout=0.2)
                printed += str(self.shell.after)
            except pexpect.EOF:
                raise PageError(f"the shell ended, after this output:\n{on_screen(printed)}") from None
            except pexpect.TIMEOUT:
                if not QUESTION.search(on_screen(printed[answered:])):
                    continue
                if answers:
                    answered = len(printed)
                    self.shell.sendline(answers.pop(0))
                elif self.shell.expect([r"(?s).+", pexpect.EOF, pexpect.TIMEOUT], timeout=30) == 0:
                    printed += str(self.shell.after)
                else:
                    raise PageError(f"the page has no answer for this prompt:\n{on_screen(printed)}") from None
        return int(ended[1]), on_screen(printed[: ended.start()])

    def run(self, command: str) -> str:
        """The output of a command of the runner's own."""
        self.type(command)
        code, output = self.wait([])
        if code != 0:
            raise PageError(f"{command} failed:\n{output}")
        return output

    def interrupt(self) -> None:
        self.shell.sendintr()
        self.wait([])

    def close(self) -> None:
        self.patience = 15
        with suppress(PageError, OSError):
            self.interrupt()
        self.shell.close(force=True)
        self.script.close()
