"""The `stream-lism` command without the revision check, to show that the run needs it."""

from stream_lism.cli.app import main
from stream_lism.storage.redis.ledger import commits

if __name__ == "__main__":
    assert "revision" in commits.REVISION_CHECK
    commits.REVISION_CHECK = ""
    main()
