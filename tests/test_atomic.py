import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from featlift import InputError
from featlift.atomic import require_writable, writing


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_fault_leaves_the_old_file_and_no_draft(tmp_path, fault):
    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    with pytest.raises(type(fault)), writing(path) as file:
        file.write(b"half")
        raise fault
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_link_and_private_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with writing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        with writing(pipe) as file:
            file.write(b"through")
    assert received.result() == b"through"
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("missing/out.csv", "does not exist")])
def test_an_impossible_place_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), writing(tmp_path / name):
        pass


def refuse(path, *_):
    """What Windows answers for a file that Excel has open."""
    raise PermissionError(13, "The file is being used by another process", str(path))


def test_a_file_that_another_program_has_locked_is_refused_before_the_work(tmp_path, monkeypatch):
    (path := tmp_path / "out.csv").write_bytes(b"old")
    require_writable(path)
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"out\.csv.*Excel"):
        patch.setattr(os, "open", refuse)
        require_writable(path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("step", ["open", "replace"])
def test_a_later_refusal_names_the_real_file_and_not_its_draft(tmp_path, monkeypatch, step):
    monkeypatch.setattr(Path, step, refuse)
    with pytest.raises(InputError, match=r"out\.csv.*Excel") as refusal, writing(tmp_path / "out.csv"):
        pass
    assert ".part" not in str(refusal.value)
    assert not list(tmp_path.iterdir())
