"""Call ids, by which the kit knows a framework's replay.

The kit remembers one for ever and answers it with the first result, so an id that two calls share would skip a
payment. In doubt, give none: the call then falls under the repeat window.
"""

import hashlib
import json
import re

_FIXED_PARTS = re.compile(r"^(?:functions?|call|tool|chatcmpl|msg|[^a-z0-9])+|[^a-z0-9]", re.IGNORECASE | re.ASCII)
_NAMED_OR_COUNTED = re.compile(r"^functions?\.|:[0-9]+\Z", re.IGNORECASE | re.ASCII)


def looks_random(given: object, method: str) -> bool:
    """Whether an id was drawn at random, unlike the `call_0` that some providers give in every turn."""
    if not isinstance(given, str) or _NAMED_OR_COUNTED.search(given):
        return False
    symbols = _FIXED_PARTS.sub("", given.replace(method, "", 1))
    # A program may give a tool any name, so letters alone prove nothing, and nor does a closing counter.
    has_digit = any(symbol.isdigit() for symbol in symbols.rstrip("0123456789"))
    return len(symbols) >= 16 and len(set(symbols)) >= 8 and has_digit


def call_id_of(*parts: object) -> str | None:
    """One id from the things that together name a call, or none if they cannot be written as JSON."""
    try:
        text = json.dumps(parts, sort_keys=True)
    except (TypeError, ValueError):
        return None
    return hashlib.sha256(text.encode()).hexdigest()
