from labeling.differences import between


def test_a_small_change_is_shown_in_place():
    pieces = between("Is the answer correct?", "Is the answer complete?")
    assert pieces == [("same", "Is the answer "), ("removed", "correct"), ("added", "complete"), ("same", "?")]


def test_a_rewritten_text_is_shown_before_and_after():
    old, new = "Is the answer correct?", "Check the reply against the policy, and say whether its facts are right."
    assert between(old, new) == [("removed", f"{old}\n"), ("added", new)]
