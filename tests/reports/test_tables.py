from spacy_cn_lattice.reports.tables import Table, format_tables


def test_columns_line_up_with_wide_characters():
    table = Table("Labels", ["Label", "N"], [["地名", "1,000"], ["ORG", "2"]], note="A note.")
    assert format_tables([table, Table("Empty", ["N"], [])]).splitlines() == [
        "Labels",
        "Label      N",
        "-----  -----",
        "地名   1,000",
        "ORG        2",
        "A note.",
    ]


def test_a_terminal_is_sent_no_control_characters():
    output = format_tables([Table("Names", ["Name"], [["\x1b[2J[red]一\n二"]])])
    assert output.splitlines()[-1] == r"\x1b[2J[red]一\n二"
