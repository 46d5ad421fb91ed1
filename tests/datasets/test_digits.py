"""fetch_zip, against a server on loopback that holds a miniature of the data."""

import gzip
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from support.files import optional_data

from separatrix.datasets import digits, fetch_zip

ROWS = {"zip.train.gz": 5, "zip.test.gz": 3}


def packed(n_rows, label="3.0000", pixel="-0.250"):
    """Lines end in a space, as some of the original's do."""
    return gzip.compress(f"{label} {f'{pixel} ' * 256}\n".encode() * n_rows)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """The folder that is served in place of the book's site."""
    folder = tmp_path / "site"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(digits, "_SOURCE", f"http://127.0.0.1:{server.server_port}/")
    yield folder
    server.shutdown()
    server.server_close()
    thread.join()


@pytest.fixture
def miniature(site, monkeypatch):
    monkeypatch.setattr(digits, "_ROWS", ROWS)
    for name, n_rows in ROWS.items():
        (site / name).write_bytes(packed(n_rows))
    return site


def test_downloads_once(miniature, tmp_path):
    home = tmp_path / "new" / "home"
    fetch_zip(home)
    for name in ROWS:
        (miniature / name).unlink()
    X_train, y_train, X_test, y_test = fetch_zip(str(home))
    assert np.array_equal(X_train, np.full((5, 256), -0.25))
    assert X_test.shape == (3, 256)
    assert (y_train.tolist(), y_test.tolist()) == ([3] * 5, [3] * 3)


def test_default_home_is_the_cache(miniature, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / name)
    fetch_zip()
    assert (tmp_path / "separatrix" / "zip.test.gz").exists()


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", packed(5)[:-9], packed(4), packed(5, label="10"), packed(5, pixel="nan")],
    ids=["empty", "page", "cut short", "few rows", "label", "pixel"],
)
def test_a_wrong_download_is_refused_and_not_kept(miniature, tmp_path, content):
    (miniature / "zip.train.gz").write_bytes(content)
    with pytest.raises(OSError, match="did not give the zip digits"):
        fetch_zip(tmp_path / "home")
    assert not list((tmp_path / "home").iterdir())


def test_a_file_that_the_site_lacks_is_named(tmp_path):
    with pytest.raises(OSError, match=r"404.*zip\.train\.gz"):
        fetch_zip(tmp_path / "home")


def test_the_users_own_wrong_file_is_left_alone(tmp_path):
    (tmp_path / "zip.train.gz").write_bytes(b"mine")
    with pytest.raises(ValueError, match="Delete it"):
        fetch_zip(tmp_path)
    assert (tmp_path / "zip.train.gz").read_bytes() == b"mine"


def test_only_a_download_needs_pooch(miniature, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    assert len(fetch_zip(miniature)[1]) == 5
    with pytest.raises(ImportError, match=r"separatrix\[data\]"):
        fetch_zip(tmp_path / "home")


def test_the_real_files_give_the_books_counts():
    _, y_train, _, y_test = fetch_zip(optional_data("zip.train.gz").parent)
    assert np.bincount(y_train).tolist() == [1194, 1005, 731, 658, 652, 556, 664, 645, 542, 644]
    assert np.bincount(y_test).tolist() == [359, 264, 198, 166, 200, 160, 170, 147, 166, 177]
