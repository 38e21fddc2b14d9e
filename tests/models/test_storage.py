import os
import resource
import stat
from contextlib import contextmanager

import pytest
from matplotlib.figure import Figure

from nextview_models.storage import write_whole
from nextview_server.figures import save_figure


@contextmanager
def disk_full_after(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "write", [lambda path: write_whole(path, bytes(1000)), lambda path: save_figure(Figure(), path)]
)
def test_a_failed_write_names_the_file_and_leaves_the_folder_as_it_was(tmp_path, write):
    (path := tmp_path / "out.png").write_text("earlier")
    with pytest.raises(OSError, match=r"out\.png"), disk_full_after(100):
        write(path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.png": "earlier"}


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    (file := tmp_path / ("long" * 63)).touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    write_whole(link, b"new")
    assert link.is_symlink() and file.read_bytes() == b"new" and stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"new")
        assert reader.read() == b"new" and pipe.is_fifo()
