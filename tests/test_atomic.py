import pytest

from syllog import SyllogError
from syllog.atomic import atomic_path


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(28, "No space left on device"), SyllogError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, failure, raised):
    def write():
        with atomic_path(tmp_path / "model.rules") as scratch:
            scratch.write_text("half")
            raise failure

    (tmp_path / "model.rules").write_text("old")
    with pytest.raises(raised):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_written_through_and_permissions_stay(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(mode=0o600)
    link.symlink_to(private)
    with atomic_path(link) as scratch:
        scratch.write_text("new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()
