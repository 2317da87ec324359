import pytest

from schemas.diagnostic import InputError
from workers.cli.intent_files import Record, read_records


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(record.id, record.text) for record in read_records(path, Record)]

    return write_and_read


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.txt",
            "\ufeffBlock ssh \r\n\r\n#71 allow dns\rlast",
            [("1", "Block ssh"), ("3", "#71 allow dns"), ("4", "last")],
        ),
        ("a.txt", "Block ssh\u2028for pursers", [("1", "Block ssh\u2028for pursers")]),
        ("a.jsonl", '{"id": 7, "text": "a\\nb", "note": 1}\n\n{"id": null, "text": "c"}', [("7", "a\nb"), ("3", "c")]),
        ("a.jsonl", '{"ID": "x", "Text": "a"}', [("x", "a")]),
        ("a.txt", '{ "id": "x", "text": "a" }', [("x", "a")]),
        ("no-suffix", '{"id": "x", "text": "a"}', [("x", "a")]),
        ("a.csv", 'id,text\n007,"a, b\nc"\n,d\n', [("007", "a, b\nc"), ("4", "d")]),
        ("a.CSV", "sep=;\r\nChanges for May;;\r\n;;\r\nOwner; Intent ;ID\r\nKai;a, b;x\r\n;;\r\n", [("x", "a, b")]),
        ("a.tsv", 'text\tid\nsay "no"\tx\n', [("x", 'say "no"')]),
        ("a.csv", "text\nblock a; allow b\n", [("2", "block a; allow b")]),
        ("a.csv", "id,text\nx,a\nid,text\ny\n", [("x", "a"), ("y", "")]),
    ],
)
def test_files_are_read_as_people_save_them(read, name, content, expected):
    assert read(name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n", "a.txt: there are no intents"),
        ("a.txt", b"ok\ncaf\xe9", "a.txt:2: this is not UTF-8"),
        ("a.txt", "Block ssh".encode("utf-16-le"), "this is not UTF-8"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "a.jsonl:2: this line is not JSON"),
        ("a.json", '[{"text": "a"}]', "a.json:1: this line is not a JSON object"),
        ("a.jsonl", '{"id": "x"}', "a.jsonl:1: text: Field required"),
        ("a.jsonl", '{"text": "\\ud800"}', "a.jsonl:1: text: Input should be a valid string"),
        ("a.jsonl", '{"text": "a", "answers": {"q": "\\ud800"}}', "a.jsonl:1: answers: Input should be a valid string"),
        ("a.jsonl", '{"text": "a", "answers": ["b"]}', "a.jsonl:1: answers: "),
        ("a.csv", "id,text\nx,a\nx,b", "a.csv:3: the id 'x' is already used on line 2"),
        ("a.csv", "id,text\nx,allow ssh, except for pursers", "a.csv:2: this row has 3 cells"),
        ("a.csv", "id,text,\nx,allow ssh, except for pursers", "a.csv:2: this row has 3 cells"),
        ("a.csv", 'id,text\nx,"allow ssh\ny,block dns', "a.csv:2: this row is not CSV"),
        ("a.txt", '[\n  {"text": "a"}\n]', "a.txt:1: this line is not a JSON object, but starts a list"),
        ("a.jsonl", '{"text": "a", "text": "b"}', "a.jsonl:1: the key 'text' appears twice"),
        ("a.jsonl", '{"text": "a", "Text": "b"}', "a.jsonl:1: the key 'text' appears twice"),
        ("a.csv", "text,Text\na,b", 'a.csv:1: two columns are headed "text"'),
        ("a.csv", "x,allow ssh", 'no column is headed "text" or "intent"'),
    ],
)
def test_a_file_that_could_be_misread_is_refused_at_its_line(read, name, content, message):
    with pytest.raises(InputError) as raised:
        read(name, content)
    assert message in str(raised.value)


def test_a_sentence_that_spills_into_a_spare_column_is_refused(tmp_path):
    path = tmp_path / "intents.csv"
    path.write_text('id,text,note\n1,"Block FTP, and SSH", fine\n2,Allow SSH, except for guests\n')
    with pytest.raises(InputError, match=r':3.*"except for guests" is in the next column'):
        read_records(path, Record)
