"""Reads a task page into the steps that a reader takes."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

WORDS = {"append", "copy", "exit", "install", "skip", "terminal", "title"}


class PageError(Exception):
    """The page is malformed, or does not say what really happens."""


@dataclass
class Command:
    text: str
    shown: str = ""
    exit: int = 0


@dataclass
class Commands:
    commands: list[Command]
    terminal: str | None = None
    is_install: bool = False
    # The word that the page shows in place of a value that differs in each run, by the name that commands use for it.
    copies: dict[str, str] = field(default_factory=dict)


@dataclass
class File:
    name: str
    content: str
    is_appended: bool


@dataclass
class Answer:
    text: str


@dataclass
class Stop:
    terminal: str


Step = Commands | File | Answer | Stop


def is_whole(command: str) -> bool:
    """Whether a shell would run this now, and not wait for another line."""
    parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return parsed.returncode == 0 and not parsed.stderr and not command.endswith("\\\n")


def commands_of(content: str, prompt: str) -> list[Command]:
    commands: list[Command] = []
    is_open = False
    for line in content.splitlines(keepends=True):
        if is_open:
            commands[-1].text += line
        elif line.startswith(prompt) and line.strip():
            commands.append(Command(line.removeprefix(prompt)))
        elif commands:
            commands[-1].shown += line
            continue
        else:
            raise PageError("a block must start with a command")
        is_open = not is_whole(commands[-1].text)
    if is_open or not commands:
        raise PageError("the block's last command is not complete")
    return commands


def step_of_fence(info: str, content: str) -> Step | None:
    language, *rest = shlex.split(info) or [""]
    pairs = [word.partition("=")[::2] for word in rest]
    words = dict(pairs)
    if unknown := words.keys() - WORDS:
        raise PageError(f"unknown words in the fence: {', '.join(sorted(unknown))}")
    if words.get("skip"):
        return None
    if "title" in words:
        return File(words["title"], content, "append" in words)
    if language not in ("sh", "console"):
        raise PageError('a block must be sh or console, or have title="FILE" or skip="REASON"')
    commands = commands_of(content, "$ " if language == "console" else "")
    for command, code in zip(reversed(commands), reversed(words.get("exit", "0").split(",")), strict=False):
        command.exit = int(code)
    copies = dict(value.partition(":")[::2] for word, value in pairs if word == "copy")
    return Commands(commands, words.get("terminal"), "install" in words, copies)


def steps_of_comments(html: str) -> Iterator[Step]:
    for word, text in re.findall(r"<!--\s*(\w+):\s*(.*?)\s*-->", html, re.S):
        match word:
            case "type":
                yield Answer(text)
            case "stop":
                yield Stop(text)
            case "run":
                yield Commands([Command(text)])
            case _:
                raise PageError(f"unknown direction: {word}")


def steps_of(markdown: str) -> Iterator[tuple[int, Step]]:
    """Each step, with the line on which it starts."""
    for token in MarkdownIt().parse(markdown):
        line = token.map[0] + 1 if token.map else 0
        try:
            if token.type == "fence" and (step := step_of_fence(token.info, token.content)):
                yield line, step
            elif token.type in ("html_block", "inline"):
                yield from ((line, step) for step in steps_of_comments(token.content))
            elif token.type == "code_block":
                raise PageError("an indented block needs a fence")
        except PageError as error:
            raise PageError(f"line {line}: {error}") from None
