from featlift.persistence.migrations import migrated
from featlift.persistence.values import Record


def test_the_units_of_a_format_1_reading_move_to_the_columns():
    columns = tuple(Record("column", {"name": name}) for name in ("rate", "age"))
    model = Record("model", {"encoder": Record("table_encoder", {"columns": columns}), "classes": None})
    model, reading = migrated((model, Record("reading", {"units": (("rate", "%"),)})), 1)
    assert [column.fields["unit"] for column in model.fields["encoder"].fields["columns"]] == ["%", ""]
    assert reading.fields["units"] == ()
