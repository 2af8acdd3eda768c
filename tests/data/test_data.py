import functools
import gzip
import http.server
import socket
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import DataError, DataOptions, Rows
from neuroevo.components.registry import Registry
from neuroevo.runs.job import load_data
from support import blobs, idx_bytes, pixels, write_idx_folder

IMAGES = "train-images-idx3-ubyte"


def load(source, seed=0):
    return load_data(DataOptions(source=str(source), scaling="range"), Registry(), seed)[1]


@pytest.fixture
def serve(monkeypatch):
    """Make a folder the download mirror, on the loopback address, and list what is requested."""
    servers, requests = [], []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *details):
            requests.append(self.path)

    def start(folder):
        handler = functools.partial(Handler, directory=folder)
        servers.append(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("NEUROEVO_MIRROR", f"http://127.0.0.1:{servers[-1].server_port}")
        return requests

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.floats(0.01, 0.5))
def test_a_split_keeps_each_row_once_and_each_label_in_proportion(counts, fraction):
    labels = np.repeat(np.arange(len(counts)), counts)
    kept, held = Rows(np.arange(len(labels)), labels).split(fraction, np.random.default_rng(0))
    assert sorted([*kept.x, *held.x]) == list(range(len(labels)))
    assert np.array_equal(labels[held.x], held.labels)
    fair = np.array(counts) * len(held) / len(labels)
    assert np.abs(np.bincount(held.labels, minlength=len(counts)) - fair).max() <= 1


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("respell", [str, str.upper, lambda name: name.replace("-idx", ".idx")])
def test_an_idx_folder_reads_the_same_however_it_was_saved(tmp_path, zipped, respell):
    for path in list(write_idx_folder(tmp_path / "idx", zipped).iterdir()):
        path.rename(path.with_name(respell(path.name)))
    data = load("idx")
    assert np.array_equal(data.train.x, pixels(120)) and data.train.x.dtype == np.float32
    assert np.array_equal(data.test.labels, blobs(30)[1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (IMAGES, idx_bytes(blobs(120)[0])[:-7], "truncated at 1,913 of the 1,920 bytes"),
        (IMAGES, idx_bytes(blobs(120)[0]) + b"x", "runs past"),
        (IMAGES, b"", "truncated"),
        (IMAGES, b"<html>Not found</html>", "not an IDX file"),
        (IMAGES, b"\0\0\x08\x03" + b"\xff" * 12, "2 GiB"),
        (IMAGES, idx_bytes(blobs(119)[0]), "119 images, but .* 120 labels"),
        (IMAGES, idx_bytes(blobs(120)[0][:, :3]), r"images of \(3, 4\)"),
        (f"{IMAGES}.gz", gzip.compress(idx_bytes(blobs(120)[0]))[:500], "truncated"),
        (f"{IMAGES}.gz", b"not gzip", "damaged"),
        ("notes.txt", b"", "lacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_idx_file_is_named(tmp_path, name, content, message):
    folder = write_idx_folder(tmp_path / "digits", zipped=False)
    (folder / IMAGES).unlink()
    (folder / name).write_bytes(content)
    with pytest.raises(DataError, match=message) as raised:
        load(folder)
    assert IMAGES in str(raised.value)


def test_unknown_sources(tmp_path):
    with pytest.raises(DataError, match="Did you mean 'mnist-5k'"):
        load("mnist5k")
    with pytest.raises(DataError, match=r"No source reads(.|\n)*IDX"):
        load(tmp_path)


def test_mnist_5k_is_shuffled_and_balanced():
    data = load("mnist-5k")
    assert list(np.bincount(data.train.labels)) == [400] * 10
    assert list(np.bincount(data.test.labels)) == [100] * 10
    assert len(set(data.train.labels[:100])) == 10
    assert (data.train.x.min(), data.train.x.max(), data.train.x.shape[1]) == (0, 1, 784)


@pytest.mark.parametrize(
    ("name", "train", "test", "features", "classes"),
    [("iris", 120, 30, 4, 3), ("wine", 142, 36, 13, 3), ("heart", 238, 59, 13, 5)],
)
def test_small_sets_are_scaled_by_their_training_rows(
    name, train, test, features, classes, request
):
    if name == "heart":
        folder = request.getfixturevalue("published")
        request.getfixturevalue("monkeypatch").setenv("NEUROEVO_DATA", str(folder))
    data = load(name)
    assert (data.train.x.shape, len(data.test)) == ((train, features), test)
    assert len(set(data.test.labels)) == classes
    assert (data.train.x.min(axis=0) == 0).all() and (data.train.x.max(axis=0) == 1).all()


def test_mnist_is_downloaded_once_and_its_subsets_are_its_first_rows(published, serve):
    requests = serve(published)
    whole = load("mnist")
    assert (whole.train.x.shape, len(whole.test)) == ((60_000, 784), 10_000)
    for name, train, test in [("mnist-6k", 6_000, 1_000), ("mnist-24k", 24_000, 4_000)]:
        part = load(name)
        assert np.array_equal(part.train.x, whole.train.x[:train])
        assert np.array_equal(part.test.labels, whole.test.labels[:test])
    assert len(requests) == 4


def test_a_download_with_the_wrong_checksum_is_not_kept(tmp_path, serve):
    (tmp_path / "mirror").mkdir()
    serve(write_idx_folder(tmp_path / "mirror/mnist").parent)
    with pytest.raises(DataError, match="checksum is wrong"):
        load("mnist")
    assert not list((tmp_path / "data-home/mnist").iterdir())


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_failed_download_names_the_remedies(monkeypatch, listening):
    monkeypatch.setattr("neuroevo_datasets.download.TIMEOUT_SECONDS", 0.2)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        monkeypatch.setenv("NEUROEVO_MIRROR", f"http://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(DataError, match=r"--data FOLDER.*--data mnist-5k"):
            load("mnist")


def test_a_damaged_cached_file_is_named_and_left_alone(tmp_path):
    path = tmp_path / f"data-home/mnist/{IMAGES}.gz"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"half")
    with pytest.raises(DataError, match=f"{IMAGES}.gz is truncated"):
        load("mnist")
    assert path.read_bytes() == b"half"
