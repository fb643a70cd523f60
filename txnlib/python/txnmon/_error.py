"""What a refusal or a lost connection raises."""


class Error(Exception):
    """`status` names the cause. `id` is set if the transaction is on disk all the same."""

    def __init__(self, message: str, status: str = "refused", id: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.id = id
