"""The door's answers with what it has stored: files, visits, sightings and clips."""

from contextlib import suppress

from doorface.access.entries import derived_id
from doorface.access.state import kept_files
from doorface.files.zipped import zip_of
from doorface.link.messages import Cursor, GetFiles, GetPictures, PictureBatch, VisitBatch
from doorface.store.erasing import tagged_id
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.store import Store, is_unwanted

BATCH_ROWS = 20_000
# A reply is built in memory, so a long backlog of clips takes several.
BATCH_BYTES = 32 * 2**20


def files(store: Store, request: GetFiles) -> bytes:
    """Zips the files that are asked for, but never a revoked person's, even if it could not be erased."""
    stored = store.read()
    wanted = kept_files(stored.log, stored.door).intersection(request.hashes)
    return zip_of({digest: content for digest in wanted if (content := store.files.content(digest))})


def visits(store: Store, cursor: Cursor) -> VisitBatch:
    """The rows written since the cursor."""
    path = store.folder / HISTORY_FILE
    with open_history(path) as history:
        log = (history.note("id") or "") if path.exists() else ""
        # A door that was restored from a backup counts the same numbers again.
        last, seq = history.since(cursor.seq - 1, 1)
        is_restored = cursor.seq > history.last_seq or (seq == cursor.seq and cursor.visit not in ("", last[0].visit))
        is_known = cursor.log == log and not is_restored
        rows, seq = history.since(cursor.seq if is_known else 0, BATCH_ROWS)
    visit = rows[-1].visit if rows else cursor.visit if is_known else ""
    return VisitBatch(rows, Cursor(log, seq, visit), len(rows) == BATCH_ROWS)


def picture_key(name: str) -> str:
    """Stands for a sighting or clip in a workstation's list of what it has fetched, which must hold no one's name."""
    folder, _, file = name.rpartition("/")
    # A clip gains its owner's id later, and stays the same clip.
    return derived_id(folder, file.partition(".")[0])


def pictures(store: Store, request: GetPictures) -> tuple[PictureBatch, bytes]:
    stored, have = store.read(), set(request.have)
    paths = [path for path in store.pictures() if not is_unwanted(tagged_id(path), stored.log, stored.door)]
    held = {path.relative_to(store.folder).as_posix(): path for path in paths}
    held = {name: path for name, path in held.items() if request.only is None or picture_key(name) in request.only}
    batch: dict[str, bytes] = {}
    room, has_more = BATCH_BYTES, False
    for name, path in held.items():
        # The daemon prunes meanwhile.
        with suppress(FileNotFoundError):
            if picture_key(name) in have:
                if request.erase:
                    path.unlink()
            elif batch and path.stat().st_size > room:
                has_more = True
            else:
                batch[name] = path.read_bytes()
                room -= len(batch[name])
    return PictureBatch([picture_key(name) for name in held], has_more), zip_of(batch)
