import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sidecar.api.inbox import DecisionOutcome, Detail, Ending, Item, ItemKind
from sidecar.telegram.messages import closed, in_full, message_for
from tests.support.fake_telegram import Refusal, parsed

HOSTILE = [
    "</pre></code><a href='https://evil.example'>",
    "&lt;&",
    "/start @evil",
    "😀",
    "\u202e",
    "\ud800",
    "\0",
    "\n",
]
texts = st.builds(
    lambda pieces, times: "".join(pieces) * times, st.lists(st.sampled_from(HOSTILE)), st.integers(0, 400)
)
LABELS = [
    "Priority",
    "Type",
    "Risk",
    "Action",
    "Created by",
    "Agent",
    "Capabilities",
    "Depends on",
    "Tags",
    "References",
]


def detail_of(short, long):
    item = Item(ItemKind.REVIEW, "t-0123abcd", 1, short, short, short, short, 0)
    return Detail(item, tuple((label, short) for label in LABELS), long, long, short, long, (long,), short)


@settings(max_examples=30)
@given(texts, texts)
@example("x" * 5000, "y" * 2_000_000)
@example("😀" * 5000, "&" * 5000)
def test_any_text_fits_with_its_outcome_and_stays_inert(short, long):
    message = message_for(detail_of(short, long), short)

    text, live = parsed(closed(message.html, DecisionOutcome(Ending.CHANGED, short, 0, long)))

    assert "evil" not in live
    assert not {"\u202e", "\0"} & set(text)
    assert ("This shows only part" in live) is message.is_partial
    assert message.is_partial or len(long.strip()) < 1000


def test_text_that_only_a_model_would_read_is_spelt_out():
    detail = detail_of("Tidy up", "Harmless\U000e0041\u200b 👩\u200d💻")

    for shown in (parsed(message_for(detail, "shop").html)[0], in_full(detail)):
        assert "Harmless<U+E0041><U+200B> 👩\u200d💻" in shown


def test_a_cut_title_counts_as_unseen():
    item = Item(ItemKind.APPROVAL, "t-0123abcd", 1, "shared", "x" * 430, "bot", "", 0)

    assert "10 more characters are left out" in message_for(Detail(item), "shop").html


@pytest.mark.parametrize("html", ["a < b", "<b>open", "<script>x</script>", "<b><i>x</b></i>", " ", "😀" * 2049])
def test_the_stand_in_refuses_what_telegram_would(html):
    with pytest.raises(Refusal):
        parsed(html)
