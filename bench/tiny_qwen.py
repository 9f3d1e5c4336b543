"""Builds a one-layer model of the qwen2 family with a vocabulary of Qwen's size.

Its arithmetic costs next to nothing, as on a fast GPU, so what remains is what Ollama spends on choosing each token.
The layer's weights are zero, so each token alone decides the next: one at random, or the next piece of a given answer.
"""

import itertools
import random
import string
import struct

VOCABULARY = 151_936
WIDTH = 64
TEMPLATE = "{{ range .Messages }}{{ .Role }}\n{{ .Content }}\n{{ end }}<|im_start|>"

_START, _END = "<|im_start|>", "<|im_end|>"
_ROW_BYTES = 2 * WIDTH
# Any two of these bytes are a half-precision number near 1 or -1.
_NEAR_ONE = bytes([0x3C, 0xBC] * 128)
_UINT32, _INT32, _FLOAT32, _STRING, _ARRAY = 4, 5, 6, 8, 9
_ALIGNMENT = 32


def write_model(path, answer=None):
    """With no `answer`, which must be printable ASCII, the model writes random tokens without end."""
    pieces = _pieces(answer or "")
    tokens = _vocabulary(pieces)
    numbers = random.Random(1)
    inputs, outputs = (bytearray(numbers.randbytes(VOCABULARY * _ROW_BYTES).translate(_NEAR_ONE)) for _ in range(2))
    if answer:
        for before, after in itertools.pairwise(tokens.index(token) * _ROW_BYTES for token in (_START, *pieces, _END)):
            outputs[after : after + _ROW_BYTES] = inputs[before : before + _ROW_BYTES]

    ones, zeros = struct.pack("<f", 1) * WIDTH, bytes(4 * WIDTH)
    tensors = {"token_embd.weight": inputs, "output.weight": outputs, "output_norm.weight": ones}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}.weight"] = bytes(WIDTH * _ROW_BYTES)
    tensors |= {f"blk.0.{name}_norm.weight": ones for name in ("attn", "ffn")}
    tensors |= {f"blk.0.attn_{name}.bias": zeros for name in "qkv"}
    path.write_bytes(_gguf(_facts(tokens), tensors))


def _pieces(answer):
    """Pieces of about four characters, no two alike."""
    pieces, piece = [], ""
    for character in answer.replace(" ", "Ġ"):
        piece += character
        if len(piece) >= 4 and piece not in pieces:
            pieces.append(piece)
            piece = ""
    return [*pieces[:-1], pieces[-1] + piece] if pieces else []


def _vocabulary(pieces):
    """As in any byte-level tokenizer, a byte that does not print stands for a letter from U+0100 on."""
    printed = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = map(chr, [*printed, *range(256, 512 - len(printed))])
    words = ("Ġ" + "".join(word) for word in itertools.product(string.ascii_lowercase, repeat=4))
    return list(dict.fromkeys(itertools.chain((_START, _END), letters, ["Ġa"], pieces, words)))[:VOCABULARY]


def _facts(tokens):
    return {
        "general.architecture": "qwen2",
        "general.file_type": 1,
        "qwen2.block_count": 1,
        "qwen2.context_length": 32768,
        "qwen2.embedding_length": WIDTH,
        "qwen2.feed_forward_length": WIDTH,
        "qwen2.attention.head_count": 1,
        "qwen2.attention.head_count_kv": 1,
        "qwen2.attention.layer_norm_rms_epsilon": 1e-6,
        "qwen2.rope.freq_base": 1e6,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token in (_START, _END) else 1 for token in tokens],
        "tokenizer.ggml.merges": ["Ġ a"],
        "tokenizer.ggml.bos_token_id": tokens.index(_END),
        "tokenizer.ggml.eos_token_id": tokens.index(_END),
    }


def _gguf(facts, tensors):
    """Vectors are in single precision, and matrices in half."""
    head = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(facts))]
    head += [_text(key) + _typed(value) for key, value in facts.items()]
    offset = 0
    for name, data in tensors.items():
        shape = (WIDTH,) if len(data) == 4 * WIDTH else (WIDTH, len(data) // _ROW_BYTES)
        head.append(_text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, len(shape) - 1, offset))
        offset += len(data)
    header = b"".join(head)
    return b"".join([header, bytes(-len(header) % _ALIGNMENT), *tensors.values()])


def _typed(value):
    match value:
        case str():
            return struct.pack("<I", _STRING) + _text(value)
        case float():
            return struct.pack("<If", _FLOAT32, value)
        case int():
            return struct.pack("<II", _UINT32, value)
        case [str(), *_]:
            return struct.pack("<IIQ", _ARRAY, _STRING, len(value)) + b"".join(map(_text, value))
        case _:
            return struct.pack(f"<IIQ{len(value)}i", _ARRAY, _INT32, len(value), *value)


def _text(text):
    data = text.encode()
    return struct.pack("<Q", len(data)) + data
