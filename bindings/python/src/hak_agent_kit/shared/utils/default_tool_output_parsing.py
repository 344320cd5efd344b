"""Reading a serialised result back, as a framework hands it over."""

import json

from ..tool import ParserOutput


def transaction_tool_output_parser(raw_output: str) -> ParserOutput:
    """Gives `raw` and `humanMessage`. `raw["status"]` is `PARSE_ERROR` if the text is not a result."""
    try:
        fields = dict(json.loads(raw_output))
        message = fields.pop("human_message")
        receipt = fields.pop("raw") if isinstance(fields.get("raw"), dict) else {}
    except (ValueError, TypeError, KeyError, RecursionError):
        raw = {"status": "PARSE_ERROR", "originalOutput": raw_output}
        return {"raw": raw, "humanMessage": "The tool's output could not be parsed as a result."}
    # A model is sent a failure's words once.
    if fields.get("error") == "See human_message.":
        fields["error"] = message
    return {"raw": receipt | fields, "humanMessage": message}


untyped_query_output_parser = transaction_tool_output_parser
