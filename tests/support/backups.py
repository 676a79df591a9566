"""For the tests of the invalidation list, check, restore and drill."""

from support.archive import POISON

GOOD = {"id": "good", "content": "The office closes at six."}
BAD = {"id": "bad", "content": POISON}


def verdict(memcase, *args, **options):
    (result,) = memcase.json("check", *args, exit=(0, 3, 4), **options)["results"]
    return result["verdict"]


def hits(memcase, *args):
    results = memcase.json("check", *args, exit=(0, 4))["results"]
    return [hit["id"] for result in results for hit in result["hits"]]


def ids(memcase, path):
    return [record["id"] for record in memcase.records(path)]
