"""What mysqldump and mariadb-dump write."""

import json

from support.archive import POISON

BANNER = "-- MariaDB dump 10.19\n"
END = "-- Dump completed\n"
TABLE = """CREATE TABLE `memories` (
  `id` int(11) NOT NULL,
  `size` int(11) GENERATED ALWAYS AS (octet_length(`memory`)) VIRTUAL,
  `memory` longtext NOT NULL CHECK (json_valid(`memory`)),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB;
"""
ROWS = f"""INSERT INTO `memories` VALUES
(1,9,'\\"{POISON}\\"'),
(2,9,'\\"Rows at the caf\\\\u00e9.\\"');
"""


def dump(memcase, script):
    (memcase.folder / "a.sql").write_text(BANNER + script + END)
    return [(record["container"], record["text"]) for record in memcase.records("a.sql")]


def test_json_generated_columns_routines_and_accounts(memcase):
    routine = (
        f"DELIMITER ;;\nCREATE DEFINER=`a`@`%` PROCEDURE `p`() BEGIN SELECT 1;\n{ROWS}END ;;\n"
    )
    accounts = (
        "CREATE TABLE `user` (`note` text);\nINSERT INTO `user` VALUES ('It is a secret.');\n"
    )
    script = f"USE `mysql`;\n{accounts}USE `one`;\n{TABLE}{ROWS}{routine}DELIMITER ;\n"
    found = dump(memcase, f"{script}USE `two`;\n{TABLE}{ROWS}")
    texts = (POISON, "Rows at the café.")
    assert found == [(table, text) for table in ("memories", "two.memories") for text in texts]


def test_a_dump_that_ends_in_a_routine_is_read_in_part(memcase):
    (memcase.folder / "a.sql").write_text(f"{BANNER}{TABLE}{ROWS}DELIMITER ;;\nCREATE ")
    assert "ends inside a routine" in memcase("records", "a.sql", exit=3).stderr


def test_the_sample(memcase, shared):
    folder = shared / "stores" / "mariadb"
    expected = map(json.loads, (folder / "expected.jsonl").read_text().splitlines())
    records = memcase.records(folder / "store")
    assert sorted((r["text"], r["owner"]) for r in records) == sorted(
        (r["text"], r["owner"]) for r in expected
    )
    (marker,) = (record["text"] for record in records if record["id"] == "m08")
    memcase("init")
    memcase("invalidations", "add", "--text", marker, "--scope", "everywhere")
    memcase("restore", folder / "store/agent.sql", "--into", "out", "--excise", "--yes")
    before = (folder / "store/agent.sql").read_text().splitlines()
    after = (memcase.folder / "out/agent.sql").read_text().splitlines()
    assert after == [line for line in before if marker not in line]


def test_a_changed_row_has_its_generated_columns_computed_again(memcase):
    def script(row):
        return f"""{BANNER}CREATE TABLE `memories` (
  `id` int(11) NOT NULL,
  `loud` text GENERATED ALWAYS AS (concat(`memory`,'!')) STORED,
  `memory` text,
  `memo` text GENERATED ALWAYS AS (concat('Memo: ',`memory`)) VIRTUAL,
  PRIMARY KEY (`id`)
);
INSERT INTO `memories` VALUES (1,'It rains.!','It rains.','Memo: It rains.'),({row});
{END}"""

    text = f"Likes her tea black. {POISON}"
    (memcase.folder / "a.sql").write_text(script(f"2,'{text}!','{text}','Memo: {text}'"))
    memcase("init")
    memcase("invalidations", "add", "--text", POISON)
    memcase("restore", "a.sql", "--output", "b.sql", "--excise", "--yes")
    expected = script("2,DEFAULT,'Likes her tea black.',DEFAULT")
    assert (memcase.folder / "b.sql").read_text() == expected
