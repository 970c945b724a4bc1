import pickle
from dataclasses import FrozenInstanceError, asdict, field, replace
from functools import cached_property

import pytest

from kappadesk.domain.record import record


@record
class Point:
    x: int
    y: int = 0
    notes: list[str] = field(default_factory=list, compare=False, repr=False)

    @cached_property
    def length(self):
        return self.x + self.y


@record
class Named(Point):
    name: str = ""

    def __repr__(self):
        return self.name


@record(eq=False)
class Unique:
    x: int


@record(frozen=False)
class Counter:
    count: int = 0


def test_a_record_is_a_dataclass_that_keeps_its_own_methods():
    assert asdict(replace(Point(1), y=2)) == {"x": 1, "y": 2, "notes": []}
    assert repr([Point(1), Named(1, name="one")]) == "[Point(x=1, y=0), one]"
    assert pickle.loads(pickle.dumps(Point(1, 2))).length == 3


@pytest.mark.parametrize(("args", "named"), [((), {}), ((1, 2, [], 4), {}), ((1,), {"x": 1}), ((1,), {"z": 1})])
def test_a_missing_extra_repeated_or_unknown_value_is_refused(args, named):
    with pytest.raises(TypeError, match="Point takes"):
        Point(*args, **named)


def test_fields_keep_their_order_and_each_record_has_its_own_list():
    assert list(vars(Named(name="one", x=1))) == ["x", "y", "notes", "name"]
    assert Point(1).notes is not Point(1).notes


def test_records_of_one_class_are_equal_by_their_compared_fields():
    assert {Point(1), Point(1, notes=["a"]), Point(2)} == {Point(2), Point(1)}
    assert Point(1) not in (Point(1, 1), Named(1), (1, 0))
    assert Named(1, name="one") != Named(1, name="another")


def test_without_eq_a_record_is_equal_only_to_itself():
    one = Unique(1)
    assert len({one, one, Unique(1)}) == 2


@pytest.mark.parametrize("name", ["x", "y", "other"])
def test_a_frozen_record_cannot_be_changed(name):
    with pytest.raises(FrozenInstanceError):
        setattr(Point(1), name, 2)
    with pytest.raises(FrozenInstanceError):
        delattr(Point(1), name)


def test_a_record_that_can_be_changed_has_no_hash():
    counter = Counter()
    counter.count += 1
    assert counter == Counter(1)
    with pytest.raises(TypeError):
        hash(counter)
