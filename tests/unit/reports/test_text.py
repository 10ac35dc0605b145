from runner.reports.text import plain_table

ROWS = [["ID", "A", "B", "C"], ["x" * 32, "a" * 20, "b" * 20, "c" * 20]]


def test_a_table_that_is_too_wide_goes_on_below_and_loses_no_cell():
    assert [line.split() for line in plain_table(ROWS, 80, "  ").splitlines()] == [
        ["ID", "A", "B"],
        ROWS[1][:3],
        [],
        ["ID", "C"],
        [ROWS[1][0], ROWS[1][3]],
    ]
    assert [line.split() for line in plain_table(ROWS).splitlines()] == ROWS


def test_cells_are_shortened_to_the_width():
    assert max(map(len, plain_table([["y" * 200, "z" * 200]], 80, "    ").splitlines())) == 80
