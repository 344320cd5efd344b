"""Follows task pages as a reader would, each in an empty folder. README.md has the conventions."""

import argparse
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from page import Answer, Command, Commands, File, PageError, Stop, steps_of
from terminal import Terminal, private_network

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
# What a reader's shell would not have, or could send a page's commands to a real service.
NOT_INHERITED = re.compile(r"(HAK|HEDERA|OPENAI|ANTHROPIC|XDG)_.*|.*_API_KEY|ACCOUNT_ID|PRIVATE_KEY|VIRTUAL_ENV")


def pattern_of(shown: str, samples: list[str]) -> re.Pattern[str]:
    """Matches the real output, once its runs of white space are single spaces. Each sample has a group."""
    pattern = ".*?".join(re.escape(part.strip()) for part in " ".join(shown.split()).split("…"))
    for index, sample in enumerate(samples):
        first, found, rest = pattern.partition(re.escape(sample))
        if found:
            pattern = rf"{first}(?P<s{index}>\S*[\w=])" + rest.replace(found, f"(?P=s{index})")
    return re.compile(pattern)


class Reader:
    """One reader of one page, with a folder, a home and terminals of their own."""

    def __init__(self, stack: ExitStack, hak: Path, packages: Path | None) -> None:
        self.stack, self.packages = stack, packages
        self.top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hak-task-")))
        self.network = stack.enter_context(private_network())
        for folder in ("bin", "home", "folder"):
            (self.top / folder).mkdir()
        (self.top / "bin/hak").symlink_to(hak)
        self.environment = {
            "CARGO_HOME": str(Path.home() / ".cargo"),
            "RUSTUP_HOME": str(Path.home() / ".rustup"),
            **{name: value for name, value in os.environ.items() if not NOT_INHERITED.fullmatch(name)},
            "HOME": str(self.top / "home"),
            "HAK_HOME": str(self.top / "home/hak"),
            "KIT": str(packages or CHECKOUT),
            "PATH": f"{self.top / 'bin'}:{os.environ['PATH']}",
        }
        self.built = hak.parent
        self.main = self.open(self.network, self.top / "folder")
        self.main.run(f'scripted_model() {{ . <({sys.executable} {HERE}/model.py "$1" $$); }}')
        self.others: dict[str, Terminal] = {}
        self.answers: list[str] = []
        # Real values, by the sample that the page shows and by the name that its commands use.
        self.copied: dict[str, str] = {}
        self.named: dict[str, str] = {}
        self.log: list[str] = []

    def open(self, network: list[str], folder: Path) -> Terminal:
        # The Rust page compiles.
        patience = float(os.environ.get("TASKS_PATIENCE", 3600 if self.packages else 600))
        terminal = Terminal(network, folder, self.environment, patience)
        self.stack.callback(terminal.close)
        return terminal

    def folder(self) -> Path:
        return Path(f"/proc/{self.main.shell.pid}/cwd").resolve()

    def filled(self, text: str, is_output: bool = False) -> str:
        for name, value in (self.copied if is_output else self.copied | self.named).items():
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", value.replace("\\", r"\\"), text)
        return text

    def type(self, terminal: Terminal, command: Command, copies: dict[str, str], keeps_running: bool) -> None:
        samples = [sample for sample in copies.values() if sample in command.shown and sample not in self.copied]
        pattern = pattern_of(self.filled(command.shown, is_output=True), samples)

        def match(output: str) -> re.Match[str] | None:
            return (pattern.match if keeps_running else pattern.fullmatch)(" ".join(output.split()))

        if keeps_running and not command.shown.strip():
            raise PageError("a command that keeps running must show the output that says it is ready")
        text = self.filled(command.text).strip()
        self.log.append(f"$ {text}\n")
        terminal.type(text)
        code, output = terminal.wait(self.answers, lambda output: keeps_running and bool(match(output)))
        self.log.append(output)
        if code != (None if keeps_running else command.exit):
            raise PageError(f"`{text}` exited with {code}, and printed:\n{output}")
        if not command.shown.strip():
            return
        if not (matched := match(output)):
            raise PageError(f"the page shows:\n{command.shown}\nbut `{text}` printed:\n{output}")
        for name, sample in copies.items():
            if sample in samples:
                self.named[name] = self.copied[sample] = matched[f"s{samples.index(sample)}"]

    def install(self, step: Commands) -> None:
        """Types the commands outside the private network, with the real home's settings for registries."""
        state = self.top / "state.sh"
        save = f"{{ export -p | grep -v '^declare -x HOME='; printf 'cd %q\\n' \"$PWD\"; }} >{state}"
        outside = self.open([], self.folder())
        self.main.run(save)
        outside.run(f". {state}; HOME={Path.home()}")
        if not self.packages:
            outside.run(f"BUILT={self.built}; . {HERE}/debug-installs.sh")
        for command in step.commands:
            self.type(outside, command, step.copies, False)
        outside.run(save)
        self.main.run(f". {state}")

    def take(self, step: Commands | File | Answer | Stop) -> None:
        match step:
            case Answer(text):
                self.answers.append(self.filled(text))
            case Stop(name):
                self.others.pop(name).interrupt()
            case File(name, content, is_appended):
                path = self.folder() / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text((path.read_text() if is_appended else "") + self.filled(content))
            case Commands(is_install=True):
                self.install(step)
            case Commands(commands, name):
                if name:
                    self.others[name] = self.open(self.network, self.folder())
                for sample in step.copies.values():
                    self.copied.pop(sample, None)
                for command in commands:
                    terminal = self.others[name] if name else self.main
                    self.type(terminal, command, step.copies, bool(name) and command is commands[-1])
                if self.answers:
                    raise PageError(f"no prompt asked for: {self.answers}")


def follow(markdown: str, hak: Path, packages: Path | None = None, log: list[str] | None = None) -> None:
    steps = list(steps_of(markdown))
    with ExitStack() as stack:
        reader = Reader(stack, hak, packages)
        reader.log = [] if log is None else log
        for line, step in steps:
            try:
                reader.take(step)
            except PageError as error:
                raise PageError(f"line {line}: {error}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(CHECKOUT.glob("docs/tasks/*.md")))
    parser.add_argument("--packages", type=Path, metavar="CLONE", help="install the packages built in this clone")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each command with its output")
    options = parser.parse_args()
    hak = Path(os.environ.get("HAK_BIN", CHECKOUT / "target/debug/hak")).resolve()

    def passes(page: Path) -> bool:
        started, verdict = time.monotonic(), "passed"
        log: list[str] = []
        try:
            follow(page.read_text(), hak, options.packages, log)
        except PageError as error:
            verdict = f"FAILED at {error}"
        transcript = "".join(log) if options.verbose else ""
        print(f"{transcript}-- {page.name} ({time.monotonic() - started:.0f} s) {verdict}", flush=True)
        return verdict == "passed"

    # Pages name fixed ports, so they can run side by side only in networks of their own.
    with private_network() as network, ThreadPoolExecutor(3 if network else 1) as pool:
        return 0 if all(list(pool.map(passes, options.pages))) else 1


if __name__ == "__main__":
    sys.exit(main())
