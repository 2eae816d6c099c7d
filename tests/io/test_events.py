import pytest

from featlift import InputError


def followed(events, name="status"):
    return f"x,y,{name}\n" + "".join(f"{row % 3},{row + 1},{event}\n" for row, event in enumerate(events))


@pytest.mark.parametrize(
    "spellings",
    [
        "1 0",
        "1.0 0.0",
        "yes No",
        "Y n",
        "TRUE FALSE",
        "T F",
        "Dead alive",
        "died censored",
        "1:DECEASED 0:LIVING",
    ],
)
def test_events_are_read_as_people_type_them(read, spellings):
    rows = read(followed(spellings.split() * 2), event="Status").rows
    assert rows.y.tolist() == [(True, 1), (False, 2), (True, 3), (False, 4)]
    assert list(rows.X) == ["x"]


@pytest.mark.parametrize(
    ("name", "values", "place", "event", "expected"),
    [
        ("status", "1 2 1", "line 3: '2'", "2", [0, 1, 0]),
        ("status", "0 1 2.0", "line 4: '2.0'", "2", [0, 0, 1]),
        ("status", "alive transplant Dead", "line 3: 'transplant'", "dead", [0, 0, 1]),
        ("status", "none relapse none", "line 2: 'none'", "relapse", [0, 1, 0]),
        ("censored", "1 0 1", "line 2: '1'", "0", [0, 1, 0]),
        ("IsAlive", "yes no no", "line 2: 'yes'", "no", [0, 1, 1]),
    ],
)
def test_a_value_that_could_mean_either_needs_the_event_named(read, name, values, place, event, expected):
    with pytest.raises(InputError, match=f"'{name}', {place} could mean"):
        read(followed(values.split(), name), event=name)
    assert list(read(None, event=name, event_value=event).rows.y["event"]) == expected


def test_a_row_that_lacks_its_event_is_left_out_and_counted(read):
    data = read(followed(["1", "", "NA", ".", "0"]), event="status")
    assert list(data.rows.y["time"]) == [1, 5]
    assert "Left out 3 row(s)" in " ".join(data.account)


def test_a_file_without_an_event_is_refused(read):
    with pytest.raises(InputError, match="No row of 'status' has the event"):
        read(followed(["alive"] * 3), event="status")
    with pytest.raises(InputError, match="No row of 'status' is 'daed'"):
        read(followed(["alive", "dead"]), event="status", event_value="daed")
