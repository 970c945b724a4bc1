import pytest
from babel.messages import Catalog

from tests import catalogue

pytestmark = pytest.mark.once


def test_every_message_is_translated_and_compiled():
    written = catalogue.written()
    assert not (faults := catalogue.faults(catalogue.asked(), written)), "\n".join(["Run scripts/translate.", *faults])
    assert catalogue.COMPILED.read_bytes() == catalogue.compiled(written), "Run scripts/translate."


@pytest.mark.parametrize(
    ("english", "chinese", "fault"),
    [
        ("New", "", "Untranslated"),
        ("{n:,} cases", "{n} 个案例", "{n:,} {n} must"),
        ("%(n)s cases", "案例", "%(n)s must"),
        ("<b>One</b> or <b>two</b>", "<b>一或二</b>", "<b> </b> must"),
        ("Use --cap", "请用 --limit", "--cap --limit must"),
        ("Other", None, "Obsolete"),
    ],
)
def test_a_fault_is_found(english, chinese, fault):
    source, written = Catalog(), Catalog()
    written.add(english, chinese)
    if chinese is not None:
        source.add(english)
    assert [found[: len(fault)] for found in catalogue.faults(source, written)] == [fault]
