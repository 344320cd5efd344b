"""The runner passes a page that is true, and fails one that is not."""

import unittest
from pathlib import Path

from follow import follow
from page import PageError

TRUE_PAGE = """
```text title="a/note.txt"
one
```

```text title="a/note.txt" append
two
```

```console exit=3 copy=ID:abc123
$ cd a
$ cat \\
    note.txt
one
two
$ echo "made $$ at $(date)"; (exit 3)
made abc123 at …
```

<!-- type: open sesame -->

```console terminal=server
$ read -rsp 'Passphrase: ' word; echo "$word" >heard; sh -c 'echo ready; exec sleep 600'
Passphrase: ready
```

<!-- stop: server -->

```sh install
export INSTALLED=yes
```

```sh
test ID = $$
test "$(cat heard) $INSTALLED" = "open sesame yes"
```

```console
$ echo "I"D: ID
ID: abc123
```

```sh skip="would fail"
false
```
"""

FALSE_PAGES = {
    "```sh\nfalse\ntrue\n```": "exited with 1",
    "```sh exit=4\ntrue\n```": "exited with 0",
    "```console\n$ echo paid 50\npaid 5\n```": "the page shows",
    "```console\n$ echo paid 5 twice\n… 5\n```": "the page shows",
    "```console terminal=server\n$ echo broken\nready\n```": "exited with 0",
    "<!-- type: yes -->\n\n```sh\ntrue\n```": "no prompt asked",
    "```python\nprint(1)\n```": "must be sh or console",
    "```sh skip\ntrue; false\n```": "exited with 1",
    "```sh exits=1\ntrue\n```": "unknown words",
}


class Following(unittest.TestCase):
    def test_a_true_page_passes(self):
        follow(TRUE_PAGE, Path("/bin/false"))

    def test_a_false_page_fails(self):
        for page, reason in FALSE_PAGES.items():
            with self.subTest(page), self.assertRaisesRegex(PageError, reason):
                follow(page, Path("/bin/false"))
