import pytest

from sidecar.cli.output import print_table

KEY = "repo:src/shop/checkout/totals.py"


@pytest.fixture
def shown(monkeypatch, capsys):
    def on_a_terminal(columns, *row):
        for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "NO_COLOR": "1", "COLUMNS": str(columns)}.items():
            monkeypatch.setenv(name, value)
        print_table(("key", "status", "until", "note"), [row], empty="")
        return capsys.readouterr().out.splitlines()[1:]

    return on_a_terminal


def test_a_narrow_terminal_folds_text_and_keeps_keys_and_states_whole(shown):
    row = (KEY, "AWAITING_APPROVAL", "2027-01-31 09:00:00", "Rounding each line of the cart once, and not its sum")

    lines = shown(80, *row)

    assert max(map(len, lines)) <= 80
    assert sorted(" ".join(lines).split()) == sorted(" ".join(row).split())


def test_only_the_widest_word_is_broken_when_the_words_do_not_fit(shown):
    lines = shown(60, KEY, "AWAITING_APPROVAL", "never", "Rounding")

    assert lines[0].split()[1:] == ["AWAITING_APPROVAL", "never", "Rounding"]
    assert "".join(line.split()[0] for line in lines) == KEY
