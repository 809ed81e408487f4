from hypothesis import given
from hypothesis import strategies as st
from slack_sdk.models.blocks import Block

from crosscheck.handlers.slack.blocks import draw
from crosscheck.handlers.views.parts import Button, Buttons, Code, Post, Row, line
from tests.standins.slack_limits import check_message

texts = st.builds(lambda text, times: text * times, st.text(max_size=20), st.sampled_from([1, 1, 30, 1000]))
prose = st.builds(line, texts, quoted=st.booleans()) | st.builds(Code, texts)
cells = st.tuples(st.just("Solo"), st.lists(prose, min_size=1, max_size=4).map(tuple))
rows = st.builds(Row, texts.filter(str.strip), st.tuples(cells, cells))
APPROVE = Buttons((Button("Approve", "approve", "P1"),))


@given(st.lists(prose | rows, max_size=8), st.sampled_from([1, 1, 20]), st.booleans())
def test_any_post_fits_slack_and_keeps_its_buttons(parts, times, columns):
    drawing = draw(Post("key", 0, "Title", (*parts * times, APPROVE)), "session", columns=columns)

    check_message(drawing.text, drawing.blocks, longest_text=4000)
    assert all(Block.parse(block).to_dict() for block in drawing.blocks)
    assert sum(block["type"] == "actions" for block in drawing.blocks) == 1
    assert drawing.whole == ("Shortened to fit" not in str(drawing.blocks))
