import json

import pytest

from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.model.ollama.address import parse_address
from sidecar.model.ollama.error_messages import from_status


@pytest.mark.parametrize(
    ("status", "said", "failure"),
    [
        (429, "too many requests", ModelUnavailable),
        (502, None, ModelUnavailable),
        (301, None, ModelUnavailable),
        (403, "ollama cloud is disabled: remote model is unavailable", ModelUnavailable),
        (400, '"embed" does not support chat', ModelUnavailable),
        (500, "llama runner process has terminated: cudaMalloc failed: out of memory", ModelUnavailable),
        (500, "an error was encountered while running the model: CUDA error: out of memory", ModelTrouble),
        (500, "invalid JSON schema in format", ModelTrouble),
        (500, None, ModelTrouble),
        (413, None, ModelTrouble),
    ],
)
def test_an_error_is_sorted_by_whose_fault_it_may_be(status, said, failure):
    body = json.dumps({"error": said}).encode() if said else b"<html>"
    assert isinstance(from_status(parse_address("http://127.0.0.1:1"), status, body), failure)
