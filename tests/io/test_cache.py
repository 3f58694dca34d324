from rolecall.io import cache


def test_a_folder_of_an_unknown_user_is_no_error(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROLECALL_CACHE", "~no-such-user/cache")
    assert cache.kept("kind", ["a"], lambda: b"made") == b"made"
    assert cache.kept("kind", ["a"], lambda: b"made again") == b"made"
