"""Others' words in a hook's text, which an editor hands to its model as if they were its own."""

import json

from sidecar.text import clip, one_line


def quoted(text: str, most_bytes: int) -> str:
    """One short line in quotes. It can end neither those nor the tag that the editor puts around a hook's text."""
    return json.dumps(clip(one_line(text), most_bytes), ensure_ascii=False).replace("</", "<\\/")
