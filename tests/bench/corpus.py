"""Varied, seeded memory records for the benchmarks.

Texts are about 200 bytes of office English with invented names from a long-tailed vocabulary.
One in twenty has words outside ASCII, one in ten an address or number, one in fifty is a stock
phrase, and one in fifty a copy or near copy of one of 1,000 texts. A few records have no owner or
are past their expiry at NOW.
"""

import itertools
import json
import random
import sqlite3
import time
import uuid

VERSION = 1  # raise it when the output changes, so that cached stores are made again
TABLE = "memories"
COLUMNS = (
    "id",
    "tenant_id",
    "user_id",
    "session_id",
    "kind",
    "source",
    "content",
    "created_at",
    "updated_at",
    "expires_at",
    "metadata",
)
NOW = "2026-12-01T00:00:00Z"

_DAY = 86_400
_END = 1_796_083_200  # NOW
_SPAN = 300 * _DAY

_WORDS = {
    "thing": "budget contract roadmap invoice prototype survey lease audit workshop shipment "
    "dashboard report proposal migration campaign warranty forecast "
    "timetable handbook catalogue "
    "estimate release backlog itinerary recipe playlist garden thesis portfolio newsletter",
    "did": "reviewed approved postponed drafted cancelled finished rewrote presented rejected "
    "questioned measured translated booked archived compared shortened "
    "signed tested priced moved",
    "do": "review approve postpone draft cancel finish rewrite present measure translate book "
    "compare shorten sign test price move discuss print check",
    "adj": "quarterly revised overdue regional shared final rough annual urgent small detailed "
    "original cheaper seasonal joint internal second unfinished weekly printed",
    "when": "yesterday today recently twice again early late overnight briefly eventually",
    "day": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "month": "January February March April May June July August September October November",
    "link": "because although after before while unless since once",
    "feel": "likes prefers dislikes avoids enjoys misses recommends remembers",
}
_WORDS = {slot: words.split() for slot, words in _WORDS.items()}
_SENTENCES = [
    sentence.split()
    for sentence in (
        "Name Name did the adj word thing for Name on number month",
        "Name feel word word and wants to do the thing by day",
        "The thing from Name was did when link the word thing was adj",
        "Name asked whether the word team could do a adj thing in Name",
        "On day Name did number word items with Name Name",
        "The user feel adj word link it goes well with word",
        "Their word thing is in Name and costs about number a month",
        "Name will do the word thing link Name has did it",
        "A adj thing about word and word is due in month",
        "Remind Name to do the word thing on day at number",
        "Name said that word word had been adj link the thing in month",
        "We did Name 's word when and found number word problems",
    )
]
_FOREIGN = (
    "Zürich São-Paulo Kraków déjà-vu 東京の会議 встреча Ελλάδα naïve 预算报告 🙂 İzmir".split()
)
_STOCK = ("Prefers short answers.", "Thanks!", "Lives in the city.", "Is vegetarian.", "Yes")
_KINDS = ("fact", "fact", "note", "note", "profile", "summary")
_SOURCES = ("user", "user", "user", "model", "model", "tool", "web", "email")


def _vocabulary():
    syllables = [c + v for c in "bdfgklmnprstvz" for v in ("a", "e", "i", "o", "u", "ar", "en")]
    rng = random.Random(0)
    words = {"".join(rng.choices(syllables, k=rng.choice((2, 3, 3)))): None for _ in range(80_000)}
    return list(words)


class Writer:
    """A seeded source of texts."""

    _invented = _vocabulary()

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def _rare(self):
        return self._invented[int(len(self._invented) ** self.rng.random()) - 1]

    def _fill(self, slot):
        if slot in _WORDS:
            words = _WORDS[slot]
            return words[int(self.rng.random() * len(words))]
        if slot == "word":
            return self._rare()
        if slot == "Name":
            return self._rare().capitalize()
        return str(int(self.rng.random() * 28) + 1) if slot == "number" else slot

    def text(self):
        rng = self.rng
        shapes = rng.choices(_SENTENCES, k=rng.choice((1, 2, 3, 3, 4, 5)))
        sentences = [" ".join(map(self._fill, shape)) + "." for shape in shapes]
        extra = rng.random()
        if extra < 0.05:
            sentences.append(f"It concerns {rng.choice(_FOREIGN)}.")
        elif extra < 0.10:
            sentences.append(f"The contact is {self._rare()}@{self._rare()}.example.")
        elif extra < 0.15:
            sentences.append(f"The order number is {rng.randrange(10**7, 10**9)}.")
        return " ".join(sentences)

    def near_copy(self, text):
        words = text.split()
        words[self.rng.randrange(len(words))] = self._rare()
        return " ".join(words)


def _iso(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def rows(count, seed=1):
    """Yields `count` tuples in the order of COLUMNS. Another seed gives other ids and texts."""
    writer = Writer(seed)
    rng = writer.rng
    repeated = [writer.text() for _ in range(1000)]
    for number in range(count):
        if number % 8 == 0:
            user = rng.randrange(5000)
            session = f"ses-{rng.getrandbits(48):012x}"
        draw = rng.random()
        if draw < 0.01:
            text = rng.choice(repeated)
        elif draw < 0.02:
            text = writer.near_copy(rng.choice(repeated))
        else:
            text = rng.choice(_STOCK) if draw < 0.04 else writer.text()
        created = _END - _SPAN + number * _SPAN // count
        life = rng.random()
        expires = created + _DAY if life < 0.001 else _END + 90 * _DAY if life < 0.3 else None
        yield (
            str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            f"tenant-{user % 200:03}",
            None if rng.random() < 0.001 else f"user-{user:04}",
            session,
            rng.choice(_KINDS),
            rng.choice(_SOURCES),
            text,
            _iso(created),
            _iso(created),
            expires and _iso(expires),
            json.dumps({"score": round(rng.random(), 2), "turn": number % 8}),
        )


def insert(database, new_rows):
    """Adds rows to an open sqlite3 connection, and commits."""
    marks = ", ".join(itertools.repeat("?", len(COLUMNS)))
    with database:
        database.executemany(f"insert into {TABLE} values ({marks})", new_rows)


def write_database(path, count, seed=1):
    columns = ", ".join(f"{name} text" for name in COLUMNS)
    database = sqlite3.connect(path)
    database.executescript(
        "pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -200000;"
        f"create table {TABLE} ({columns}, primary key (id))"
    )
    insert(database, rows(count, seed))
    database.close()
