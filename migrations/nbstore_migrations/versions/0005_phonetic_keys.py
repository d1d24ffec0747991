"""File each lexicon's words under Metaphone keys, in place of Double Metaphone's."""

import re
import unicodedata
from collections import defaultdict

import sqlalchemy as sa
from alembic import op
from jellyfish import metaphone

revision = "0005"
down_revision = "0004"

words = sa.table("nb_words", sa.column("model_id"), sa.column("word"))
index = sa.table("nb_word_index", sa.column("model_id"), sa.column("key"), sa.column("words"))


def upgrade() -> None:
    connection = op.get_bind()
    connection.execute(index.delete().where(index.c.key.startswith("~")))
    for model_id in connection.scalars(sa.select(words.c.model_id).distinct()).all():
        filed = defaultdict(list)
        for word in connection.scalars(sa.select(words.c.word).where(words.c.model_id == model_id)):
            for key in sound_keys(word):
                filed[key].append(word)
        rows = [
            {"model_id": model_id, "key": key, "words": " ".join(sorted(filed[key]))}
            for key in sorted(filed)
        ]
        if rows:
            connection.execute(index.insert(), rows)


def sound_keys(word: str) -> set[str]:
    """The keys as of this revision, whatever later releases make of them."""
    letters = unicodedata.normalize("NFD", word.replace("'", "").replace("ß", "ss"))
    letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    if not (letters.isascii() and letters.isalpha()):
        return set()
    key = metaphone(letters)
    key = re.sub("[EIOU]", "A", key[:1]) + re.sub("[HWY]", "", key[1:])
    both = key, key.replace("X", "S").replace("0", "T")
    return {"~" + re.sub(r"(?!SS$)(.)(?=\1)", "", each) for each in both if each}
