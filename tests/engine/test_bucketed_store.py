from flarewatch.engine.bucketed_store import BucketedStore, Retention, hash_id


def test_a_full_bucket_leaves_tombstones_for_its_stalest_values():
    store = BucketedStore("s/", int, set(), {}, Retention(buckets=1, depth=2))
    for name in "abcbde":
        store.put(hash_id(name), ord(name))
    assert [store.get(hash_id(name)) for name in "abcde"] == [None, None, None, 100, 101]
    assert [store.has_expired(hash_id(name)) for name in "abcd"] == [False, True, True, False]


def test_a_busy_tail_expires_only_its_own_values():
    store = BucketedStore("s/", int, set(), {}, Retention(buckets=64, depth=64, per_tail=32))
    store.put(hash_id("quiet"), 7, "N2")
    for number in range(128):
        store.put(hash_id(str(number)), number, "N1")
    assert store.get(hash_id("quiet")) == 7
    assert [n for n in range(128) if store.get(hash_id(str(n)))] == [*range(96, 128)]
    assert [n for n in range(128) if store.has_expired(hash_id(str(n)))] == [*range(64, 96)]
