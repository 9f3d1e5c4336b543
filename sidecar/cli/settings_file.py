"""Saves settings for the user. The rest of the file stays as it was written, and only its owner can read it."""

from collections.abc import Mapping
from pathlib import Path

from sidecar.errors import BadSetting
from sidecar.files import replace_file


def save_settings(path: Path, section: str, values: Mapping[str, object]) -> None:
    """A value of None removes its key."""
    import tomlkit

    from sidecar.editors.user_file import UserFile

    path = path.resolve()
    try:
        saved = UserFile.of(path.read_bytes() if path.exists() else None)
        document = tomlkit.parse(saved.text)
        for key, value in values.items():
            if value is None:
                document.get(section, {}).pop(key, None)
            else:
                document.setdefault(section, tomlkit.table())[key] = value
        if (text := tomlkit.dumps(document)) != saved.text:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, saved.with_text(text), mode=0o600)
        elif path.exists():
            path.chmod(0o600)
    except OSError as error:
        raise BadSetting(f"{path} cannot be written ({error.strerror}); mend that, then run this again.") from None
