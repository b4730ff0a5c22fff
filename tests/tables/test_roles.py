from datetime import date, time

import pandas as pd
import pytest
from tables.reading import cells, column, like, messages, read, roles

from leastwise import limits
from leastwise.errors import InputError

MARCH_4 = (date(2024, 3, 4) - date(1970, 1, 1)).days


@pytest.fixture
def one_column(saved):
    def build(texts, name="v", separator=",", **options):
        rows = [f'"{text}"{separator}{row}' for row, text in enumerate(texts)]
        return read(saved("\n".join([f"{name}{separator}y", *rows])), **options)

    return build


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "1.000.000"], [1234.5, 12, 1e6]),
        (["1 234,5", "1\u202f000", "1'500"], [1234.5, 1000, 1500]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["€\xa03,5", "€\xa04"], [3.5, 4]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["12 kg", "7.5kg"], [12, 7.5]),
        (["74 bhp", "0", "90 bhp"], [74, 0, 90]),
        (["59.9 m2", "61m²"], [59.9, 61]),
        (["1.2 kg/m3", "2 kg/m³"], [1.2, 2]),
        (["06:00", "6:00 PM", "36:00"], [0.25, 0.75, 1.5]),
        (["0:22:30", "1 days 12:00:00"], [1 / 64, 1.5]),
        (["1", "***", "---", "..", "#SPILL!"], [1, *[None] * 4]),
        (["(35)", "35-", "−2", "+1e3"], [-35, -35, -2, 1000]),
        (["５９．９", " 1 "], [59.9, 1]),
        (["1", "NA", "n/a", "?", "#DIV/0!", "None", "-", "", "2"], [1, *[None] * 7, 2]),
    ],
)
def test_numbers_are_read_however_they_are_written(one_column, texts, values):
    table = one_column(texts)
    assert cells(table, "v") == values
    assert column(table, "v").missing == values.count(None)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2024-03-04", 0),
        ("2024/3/4", 0),
        ("4 Mar 2024", 0),
        ("04-MAR-24", 0),
        ("March 4th, 2024", 0),
        ("04.03.2024", 0),
        ("2024-03-04 06:00", 6),
        ("2024-03-04T18:00:00Z", 18),
        ("2024-03-04T08:30:00+02:30", 6),
        ("3/4/2024 6:00 PM", 18),
        ("3/4/2024 12:00 AM", 0),
    ],
)
def test_a_date_is_days_since_1970(one_column, text, hours):
    table = one_column([text, "n/a", text])
    assert roles(table)["v"] == "date"
    assert cells(table, "v") == [MARCH_4 + hours / 24, None, MARCH_4 + hours / 24]


@pytest.mark.parametrize(
    ("unit", "style"),
    [("M", style) for style in ("%b-%y", "%m/%Y", "%YM%m", "%Y %b", "%B %Y")]
    + [("Q", style) for style in ("%YQ%q", "%Y-Q%q", "Q%q %Y")],
)
def test_a_month_or_quarter_is_its_first_day(one_column, unit, style):
    periods = pd.period_range("1998-01", periods=30, freq=unit)
    table = one_column(periods.strftime(style))
    assert roles(table)["v"] == "date"
    assert cells(table, "v") == (periods.start_time - pd.Timestamp(0)).days.tolist()


def test_the_days_of_a_month_are_not_taken_for_years(one_column):
    assert roles(one_column([f"Jan-{day:02}" for day in range(1, 32)]))["v"] == "unused"


def test_hours_that_come_round_again_are_levels_in_any_spelling(one_column):
    table = one_column([f"{hour}:00" for hour in range(24)] * 3)
    assert cells(like({"v": [time(8)], "y": [1]}, table), "v") == ["8:00"]


def test_stars_alone_are_a_rating(one_column):
    assert column(one_column(["*", "***", "**"] * 3), "v").levels == ("*", "**", "***")


def test_minutes_are_not_mixed_with_hours(one_column):
    with pytest.raises(InputError, match='"1:00:10" in row 21'):
        one_column([f"{minute}:30" for minute in range(40, 60)] + ["1:00:10"])


def test_unreadable_cells_can_be_gaps_in_new_rows_too(one_column):
    texts = [*range(1, 21), "900 - 950", "5000 kg"]
    with pytest.raises(InputError, match="--unreadable gap"):
        one_column(texts)
    table = one_column(texts, unreadable="gap")
    assert cells(table, "v") == [*range(1, 21), None, None]
    assert (column(table, "v").missing, table.ranges[:, 0].tolist()) == (2, [1, 20])
    assert '2 unreadable cells, taken as missing. The first is "900 - 950"' in messages(table)
    new = {"v": ["ask", "7"], "y": [1, 2]}
    assert cells(like(new, table), "v") == [None, 7]
    with pytest.raises(InputError, match='"ask" in row 1'):
        like(new, table, unreadable="refuse")


@pytest.mark.parametrize(("odd", "role"), [("refused", "number"), ("3+", "category")])
def test_a_band_is_not_lost_as_a_gap(one_column, odd, role):
    assert roles(one_column(["1", "2", odd] * 5, unreadable="gap"))["v"] == role


def test_one_late_date_settles_the_order_of_all(one_column):
    table = one_column(["04/03/2024"] * 50 + ["25/03/2024"])
    assert cells(table, "v")[0] == MARCH_4
    assert not table.findings


@pytest.mark.parametrize(
    ("text", "separator", "value", "said"),
    [
        ("1,234", ",", 1234, "decimal point"),
        ("1,234", ";", 1.234, "decimal comma"),
        ("1.234", ";", 1.234, "decimal point"),
        ("03/04/2024", ",", MARCH_4, "month first"),
        ("04/03/2024", ";", MARCH_4, "day first"),
    ],
)
def test_an_ambiguous_spelling_is_reported(one_column, text, separator, value, said):
    table = one_column([text] * 3, separator=separator)
    assert cells(table, "v")[0] == value
    assert said in messages(table)


def test_other_columns_show_that_a_point_marks_thousands(saved):
    table = read(saved("price;area\n1.200;5,5\n350;6\n12.000;7,25\n"))
    assert cells(table, "price") == [1200, 350, 12000]
    assert "decimal comma" in messages(table)


@pytest.mark.parametrize("stray", ["about 5", "12 kg", "5%", "1,5", "10²", "2024-01-01"])
def test_a_stray_cell_among_numbers_is_refused_by_name(one_column, stray):
    texts = [f"{row}.5" for row in range(30)]
    texts[17] = stray
    with pytest.raises(InputError, match=f'"v" is mostly numbers, but has "{stray}" in row 18'):
        one_column(texts)


def test_an_impossible_date_is_refused(one_column):
    with pytest.raises(InputError, match=r'mostly dates, but has "2023-02-29" in row 29'):
        one_column([f"2023-02-{day:02}" for day in range(1, 30)])


def test_two_currencies_are_not_added_up(one_column):
    with pytest.raises(InputError, match="€3"):
        one_column([f"${row}" for row in range(20)] + ["€3"])


def test_a_handful_of_values_with_one_word_is_a_category_and_says_so(one_column):
    table = one_column(["1", "2", "3+"] * 5)
    assert column(table, "v").levels == ("1", "2", "3+")
    assert '"3+" in row 3' in messages(table)


def test_a_target_with_a_stray_word_is_refused_however_few_its_values(one_column):
    with pytest.raises(InputError, match=r"3\+"):
        one_column(["1", "2", "3+"] * 5, target="v")


def test_levels_are_trimmed_and_normalised(one_column):
    table = one_column([" Café", "Cafe\u0301 ", "Ｃａｆé", "None", "NA", "Na", "TRUE"] * 2)
    assert column(table, "v").levels == ("Café", "Na", "None", "True")
    assert column(table, "v").missing == 2


@pytest.mark.parametrize(("twin", "said"), [("NORTH", "case"), ("North.", "full stop")])
def test_levels_that_nearly_match_are_pointed_out(one_column, twin, said):
    assert said in messages(one_column(["North", "South", twin] * 3))


def test_codes_sort_by_value_and_keep_their_zeros(one_column):
    table = one_column(["10", "2.0", "007", "2"], categorical=("V ",))
    assert cells(table, "v") == ["10", "2", "007", "2"]
    assert column(table, "v").levels == ("2", "007", "10")


@pytest.mark.parametrize(
    ("name", "texts", "role"),
    [
        ("Id", range(20), "unused"),
        ("PassengerId", range(20), "unused"),
        ("row.names", range(20), "unused"),
        ("store_id", [1, 2] * 10, "number"),
        ("year", range(2000, 2020), "number"),
        ("x", range(1, 21), "number"),
        ("acid", range(20), "number"),
        ("who", [f"person {row}" for row in range(20)], "unused"),
    ],
)
def test_identifiers_are_left_out_with_a_finding(one_column, name, texts, role):
    table = one_column(texts, name)
    assert roles(table)[name] == role
    assert [finding.code for finding in table.findings] == ["identifier"] * (role == "unused")


@pytest.mark.parametrize("options", [{"features": ("id",)}, {"target": "id"}])
def test_a_named_column_is_never_an_identifier(one_column, options):
    assert roles(one_column(range(20), "Id", **options))["Id"] == "number"


@pytest.mark.parametrize("options", [{"exclude": ("v",)}, {"features": ("y",)}])
def test_a_column_that_is_not_wanted_is_never_refused(one_column, options):
    table = one_column(["inf", *range(30), "oops"], **options)
    assert roles(table) == {"v": "unused", "y": "number"}
    assert not table.findings


def test_the_users_gap_matches_by_value(one_column):
    table = one_column(["1,5", "-200", "-200,0", "lost"], na=("-200", "lost"))
    assert cells(table, "v") == [1.5, None, None, None]
    assert column(table, "v").missing == 3


def test_an_unknown_name_suggests_the_nearest(one_column):
    with pytest.raises(InputError, match='Did you mean "price"'):
        one_column([1, 2], "price", target="prise")


def test_weights_must_be_numbers(one_column):
    with pytest.raises(InputError, match='must hold numbers, but has "a" in row 1'):
        one_column(["a", "b", "a"], numeric=("v",))


def test_five_thousand_levels_work_and_the_limit_spares_labels(monkeypatch):
    def table(levels):
        return {"v": [f"k{row % levels}" for row in range(3 * levels)]}

    assert len(column(read(table(5_000)), "v").levels) == 5_000
    monkeypatch.setattr(limits, "LEVELS", 10_000)
    too_many = table(limits.LEVELS + 1)
    with pytest.raises(InputError, match="more than 10,000 distinct"):
        read(too_many)
    assert len(column(read(too_many, labels=("v",)), "v").levels) == limits.LEVELS + 1


@pytest.mark.parametrize(("elsewhere", "gaps"), [(5, 10), (-1, 0)])
def test_minus_one_is_a_gap_if_it_only_comes_with_codes(elsewhere, gaps):
    table = read({"days": [-1] * 10 + [elsewhere, *range(2, 31)], "sd": [-999] * 10 + [*range(30)]})
    assert cells(table, "days").count(None) == gaps
