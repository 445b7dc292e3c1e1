import pytest

from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.files import FileSettings


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as a file with this name."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="baskets.csv", feed=None, **settings):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, FileSettings(**settings), feed)

    return read
