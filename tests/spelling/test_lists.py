"""Plain lists of words, and files that are not what they are read as."""

from pathlib import Path

import pytest

from nbstore.errors import InputError


def test_a_plain_list_is_accepted_counted_once_and_forgotten(store, tmp_path, counts_of):
    (path := tmp_path / "list.txt").write_text(
        "# mots\nÉcole\narc-en-ciel # pluie\n12\nd'\n", "utf-8"
    )
    lexicon = store.lexicon(min_count=5)
    reports = [lexicon.ingest_files(path, word_list=True) for _ in range(2)]
    assert reports[1].added == 0
    assert counts_of(store) == {("capitalised", "école"): 1} | {
        ("accepted", word): 1 for word in ("école", "arc", "en", "ciel", "d")
    }
    assert lexicon.correct("écolle, ciel") == "école, ciel"
    lexicon.forget_files(path)
    assert (counts_of(store), lexicon.verify()) == ({}, [])


def test_a_compound_of_two_long_listed_words_stays(shared_store, tmp_path):
    (path := tmp_path / "list.txt").write_text("Software\nEntwickler\nSoftwareentwicklung\n")
    (lexicon := shared_store.lexicon("compounds")).ingest_files(path, word_list=True)
    text = "die Softwareentwickler, die {}"
    assert lexicon.correct(text.format("Softwareentwiklung")) == text.format("Softwareentwicklung")


def test_a_list_of_counts_is_not_running_text(cli):
    Path("freq.txt").write_text("the 50000\ntea 40\ntech 30\nten 60\n")
    assert "--counts" in cli("words", "ingest", "freq.txt", code=1).err
    assert "has no line like" in cli("words", "ingest", "--list", "freq.txt", code=1).err
    cli("words", "ingest", "freq.txt", "--counts")
    assert cli("correct", "teh").out == "the\n"


@pytest.mark.parametrize("keywords", [{}, {"word_list": True}, {"counts": True}])
def test_a_hunspell_dictionary_is_refused_with_the_way_on(shared_store, tmp_path, keywords):
    (path := tmp_path / "de.dic").write_text("2\nHaus/SN\nlaufen/DIXY\n")
    with pytest.raises(InputError, match=r"unmunch.*word_list=True"):
        shared_store.lexicon("refused").ingest_files(path, **keywords)


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        (
            "ngerman",
            "Das Fahrad ist warscheinlich wunderschon.",
            "Das Fahrrad ist wahrscheinlich wunderschön.",
        ),
        ("french", "Je crois qu'il aime l'ecole.", "Je crois qu'il aime l'école."),
    ],
)
def test_the_manuals_recipe_for_another_language(cli, name, typed, meant):
    """On the words of Debian's list that start as these do: all of it takes many seconds."""
    starts = {word[:3] for word in meant.lower().replace("'", " ").strip(".").split()}
    words = Path("/usr/share/dict", name).read_text("utf-8").splitlines()
    Path(name).write_text("\n".join(w for w in words if w.lower()[:3] in starts), "utf-8")
    cli("words", "ingest", "--list", name, "--lexicon", name)
    assert cli("correct", typed, meant, "--lexicon", name).out == f"{meant}\n{meant}\n"
    cli("check", "-", "--lexicon", name, stdin=meant)
