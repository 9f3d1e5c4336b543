"""The ways a model call fails, sorted by whose fault it is, so that a queue knows whether to count the attempt."""

from sidecar.errors import SidecarError
from sidecar.model.values import Reply


class ModelError(SidecarError):
    """Any failure of the model or of the way to it."""


class ModelUnavailable(ModelError):
    """No request could have succeeded: Ollama is down or busy, or has no usable model."""


class ModelBusy(ModelUnavailable):
    """Ollama's own queue is full, which may pass in a moment."""


class ModelRefused(ModelUnavailable):
    """Ollama lists the model but will not run it, and a person must act: too little memory, or no permission."""


class ModelTooLarge(ModelRefused):
    """There is too little memory to load the model."""


class ModelTrouble(ModelError):
    """The call went wrong, perhaps because of this request."""


class ModelTimedOut(ModelTrouble):
    """The call took longer than the settings allow."""


class InputTooLong(ModelError):
    """The input does not fit the model's window. `tokens` is an estimate."""

    code = "invalid_request"

    def __init__(self, tokens: int, window: int) -> None:
        super().__init__(
            f"The input is about {tokens} tokens and the model's window is {window}; "
            "send less, or raise the window setting."
        )
        self.tokens = tokens
        self.window = window


class OutputCut(ModelError):
    """The model ran out of room before it finished. `text` is what it had written."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"The model's answer was cut off after {reply.output_tokens} tokens; ask for less at a time.")
        self.reply = reply
        self.text = reply.text
        self.tokens = reply.output_tokens
