"""The kit's exceptions."""


class HakError(ValueError):
    """A failure with one of the kit's stable codes, such as `INVALID_CONFIG`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
