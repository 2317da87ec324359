"""The parser's tables are cached, and no state of that cache may show."""

import pytest

from pipeline.language import parser
from schemas.diagnostic import InputError


@pytest.fixture
def read(monkeypatch):
    def with_tables_at(path):
        monkeypatch.setattr(parser, "_TABLES", path)
        parser._lark.cache_clear()
        with pytest.raises(InputError) as error:
            parser.parse("allow ssh form guests\nlimit any for tor max")
        return parser.parse("DENY ssh from tor during mon-fri"), error.value.diagnostics

    yield with_tables_at
    parser._lark.cache_clear()


def test_tables_that_are_kept_cut_short_or_unwritable_give_the_same(read, tmp_path, capfd):
    tables = tmp_path / "tables"
    fresh = read(tables)
    assert read(tables) == fresh
    tables.write_bytes(tables.read_bytes()[:1000])
    assert read(tables) == fresh
    assert read(tmp_path / "no folder" / "tables") == fresh
    assert capfd.readouterr() == ("", "")
