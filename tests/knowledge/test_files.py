import pytest

from pipeline.knowledge import files
from pipeline.knowledge.files import read_knowledge
from schemas.diagnostic import InputError

GLOSSARY = "# Terms\n\n- **Gold tier**: 100 Mbps,\n  per user\n\n| Term | Means |\n|---|---|\n| Lunch | 12:00-13:00 |\n"


def test_a_folder_gives_its_documents_examples_and_aliases(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops" / "Terms.MD").write_text(GLOSSARY)
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "t", "policy": "p"}\n\n{"words": "w", "name": "n"}\n')
    (tmp_path / ".hidden.md").write_text("Gold tier: 1 Mbps")
    (tmp_path / "plan.png").write_bytes(b"\x89PNG")
    knowledge = read_knowledge([tmp_path, tmp_path / "a.jsonl"])
    assert [(p.source, p.line, p.under) for p in knowledge.passages] == [
        ("ops/Terms.MD", 1, None),
        ("ops/Terms.MD", 3, 1),
        ("ops/Terms.MD", 6, 1),
        ("ops/Terms.MD", 8, 6),
    ]
    assert [*map(dict, knowledge.examples), *map(dict, knowledge.aliases)] == [
        {"text": "t", "policy": "p"},
        {"words": "w", "name": "n"},
    ]


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + GLOSSARY.replace("\n", "\r\n"), GLOSSARY.replace("\n", "  \n"), GLOSSARY.replace("0 M", "0\xa0M")],
)
def test_a_file_as_an_editor_saves_it_gives_the_same(tmp_path, saved):
    path = tmp_path / "terms.md"
    path.write_text(GLOSSARY)
    clean = read_knowledge([path])
    path.write_bytes(saved.encode())
    assert read_knowledge([path]) == clean


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", GLOSSARY.encode("utf-16"), "a.md.* not UTF-8"),
        ("a.md", GLOSSARY.encode("utf-16-le"), "a.md.* not UTF-8"),
        ("a.docx", b"PK", "files that end in .md"),
        ("a.jsonl", b'\n{"text": "t"}', "a.jsonl:2: policy: Field required"),
        ("a.jsonl", b"[1]", "a.jsonl:1: each line must be a JSON object"),
        ("a.jsonl", b'{"text": "\\ud800", "policy": "p"}', "a.jsonl:1: "),
        ("a.jsonl", b'{"text": "t", "policy": "p", "status": "needs_review"}', "not accepted"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_knowledge([tmp_path / name])


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES", "MAX_PASSAGES", "MAX_EXAMPLES"])
def test_more_than_a_limit_is_refused(tmp_path, monkeypatch, limit):
    (tmp_path / "a.md").write_text(GLOSSARY)
    (tmp_path / "a.jsonl").write_text('{"text": "t", "policy": "p"}\n' * 2)
    monkeypatch.setattr(files, limit, 1)
    with pytest.raises(InputError, match="the knowledge may have 1 "):
        read_knowledge([tmp_path])
